-- Strings that library thunks build under a recursive consumer, so that few share a stack.
-- Usage: Lazy COUNT. Compile it with -O0.
module Main (main) where

import qualified Data.Map as Map
import Foreign.Ptr
import System.Environment (getArgs)
import System.Mem

foreign import ccall safe "look_here" lookHere :: Ptr () -> IO ()

main :: IO ()
main = do
  [count] <- map read <$> getArgs
  let table = Map.fromList (zip (map show [100000 .. 100000 + count :: Int]) [0 :: Int ..])
  print (sum (map length (Map.keys table)))
  performMajorGC
  lookHere nullPtr
  print (Map.size table)
