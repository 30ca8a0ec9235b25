-- Threads that finished long ago, kept with their stacks by their ThreadIds.
module Main (main) where

import Control.Concurrent
import Control.Monad (forM)

{-# NOINLINE spawn #-}
spawn :: MVar Int -> Int -> IO ThreadId
spawn done n = do
  worker <- forkIO (putMVar done n) -- leak
  _ <- takeMVar done
  return worker

main :: IO ()
main = do
  done <- newEmptyMVar
  workers <- forM [1 .. 5000] (spawn done)
  mapM_ killThread workers
