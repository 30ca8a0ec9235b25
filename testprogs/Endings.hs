-- A leak that only main's stack holds, in a run that ends in one of several ways.
-- Usage: Endings MODE COUNT. It has no hooks: signals come from the test, once it says "ready".
module Main (main) where

import Control.Concurrent
import Control.Exception
import Control.Monad
import Data.IORef
import Foreign.ForeignPtr
import System.Environment (getArgs)
import System.IO
import System.Mem

data Items = Item !Int !Items | None

{-# NOINLINE grow #-}
grow :: IORef Items -> Int -> IO ()
grow items count = forM_ [1 .. count] $ \i -> modifyIORef' items (Item i)

size :: Int -> Items -> Int
size n None = n
size n (Item _ rest) = size (n + 1) rest

{-# NOINLINE deep #-}
deep :: Int -> Int
deep n = if n < 0 then 0 else 1 + deep (n + 1)

holding :: Int -> (IORef Items -> IO ()) -> IO ()
holding count action = do
  items <- newIORef None
  grow items count
  action items
  readIORef items >>= print . size 0

ready :: IO a -> IO ()
ready action = putStrLn "ready" >> hFlush stdout >> replicateM_ 10000 action

caught :: IO () -> IO ()
caught action = action `catch` \e -> print (e :: AsyncException)

main :: IO ()
main = do
  [mode, number] <- getArgs
  let count = read number
      idle = holding count $ \_ -> ready (threadDelay 10000)
  case mode of
    "idle" -> idle
    "collecting" -> holding count $ \_ -> ready (performMajorGC >> yield)
    "graceful" -> caught idle
    "slow" -> idle `finally` holding (100 * count) (const (return ()))
    "survive" -> caught idle >> holding (100 * count) (const (return ()))
    "heap" -> holding count (`grow` maxBound)
    "heap-caught" -> caught (holding count (`grow` maxBound))
    "huge" -> holding count $ \_ -> mallocForeignPtrBytes (count * 100000) >>= touchForeignPtr
    "stack" -> holding count $ \_ -> print (deep count)
    _ -> holding count (const (return ()))
