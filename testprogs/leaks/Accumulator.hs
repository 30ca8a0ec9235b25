-- A lazy accumulator in a Map: each count is a chain of additions that nobody has forced.
module Main (main) where

import Control.Monad (forM_)
import Data.IORef
import qualified Data.Map as Map

{-# NOINLINE count #-}
count :: Int -> Map.Map Int Int -> Map.Map Int Int
count size totals = Map.insertWith (+) (size `mod` 7) size totals -- leak

main :: IO ()
main = do
  totals <- newIORef Map.empty
  forM_ [1 .. 200000] $ \size -> modifyIORef' totals (count size)
  readIORef totals >>= print
