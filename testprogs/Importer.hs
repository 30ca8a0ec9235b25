-- Holds one object that another module made.
module Main (main) where

import Imported
import System.Environment (getArgs)
import System.Mem (performMajorGC)

main :: IO ()
main = do
  crates <- getArgs >>= pack . length
  performMajorGC
  print [n | Crate n <- crates]
