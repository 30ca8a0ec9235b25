-- A loop that is not a tail call, so that its stack grows, and keeps each job.
module Main (main) where

import Data.IORef

data Job = Job !Int !Int | Idle

{-# NOINLINE finish #-}
finish :: IORef Job -> Job -> IO ()
finish = writeIORef

{-# NOINLINE loop #-}
loop :: IORef Job -> Int -> IO ()
loop _ 0 = return ()
loop latest n = let job = Job n n in job `seq` (finish latest job >> loop latest (n - 1) >> finish latest job) -- leak

main :: IO ()
main = newIORef Idle >>= (`loop` 300000)
