-- The lines of a file, each made by a library's thunk that the line before it left behind.
module Main (main) where

import Control.Exception (evaluate)
import System.Environment (getArgs)
import System.Mem (performMinorGC)

{-# NOINLINE loadFirst #-}
loadFirst :: FilePath -> IO [String]
loadFirst path = fmap lines (readFile path) -- first

{-# NOINLINE loadSecond #-}
loadSecond :: FilePath -> IO [String]
loadSecond path = fmap (lines . drop 1) (readFile path) -- second

{-# NOINLINE compareAll #-}
compareAll :: [String] -> [String] -> Int
compareAll as bs = sum (zipWith (\a b -> length a - length b) as bs) -- forced

main :: IO ()
main = do
  [first, second] <- getArgs
  as <- loadFirst first
  bs <- loadSecond second
  _ <- evaluate (compareAll as bs)
  performMinorGC
  print (last as, last bs)
