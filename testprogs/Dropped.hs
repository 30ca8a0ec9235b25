{-# LANGUAGE BangPatterns #-}
-- Builds chains and drops them, leaving stale pointers in registers and in the nursery.
-- Usage: Dropped ROUNDS COUNT. `total` is given COUNT Items; when `report` is called, none is live.
module Main (main) where

import Control.Monad
import Data.IORef
import System.Environment (getArgs)

data Items = Item !Int !Items | None

{-# NOINLINE make #-}
make :: Int -> Items -> IO Items
make 0 !items = return items
make n !items = make (n - 1) (Item n items)

{-# NOINLINE total #-}
total :: Int -> Items -> IO [Int]
total _ None = return []
total extra items@(Item first _) = let !n = go extra items in return [first, n]
  where go !n None = n
        go !n (Item i rest) = go (n + i) rest

{-# NOINLINE report #-}
report :: IORef [(Int, Int)] -> Int -> IO ()
report reports !n = readIORef reports >>= \old -> writeIORef reports ((n, n * n) : take 2 old)

main :: IO ()
main = do
  [rounds, count] <- map read <$> getArgs
  reports <- newIORef []
  forM_ [1 .. rounds] $ \turn -> do
    sums <- make count None >>= total turn
    report reports (sum sums)
  readIORef reports >>= print . length
