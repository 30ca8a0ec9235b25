-- Threads that pass random numbers along under timers, and a loop that only a timeout ends.
module Main (main) where

import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad (forM, forM_, replicateM)
import Data.List (sort)
import System.IO
import System.Timeout (timeout)

main :: IO ()
main = do
  noise <- withBinaryFile "/dev/urandom" ReadMode (replicateM 3 . fmap fromEnum . hGetChar)
  results <- forM (zip [0 ..] noise) $ \(capability, seed) -> do
    result <- newEmptyMVar
    _ <- forkOn capability $ do
      threadDelay (seed * 10)
      putMVar result $! length (sort [(i * seed) `mod` 1009 | i <- [1 .. 4000]])
    return result
  forM_ results $ \result -> takeMVar result >>= print
  timeout 10000 (evaluate (length (show (product [1 ..] :: Integer)))) >>= print
  readFile "input" >>= putStr
