{-# LANGUAGE BangPatterns #-}
{-# OPTIONS_GHC -fno-omit-yields #-}
-- Loops that make no system call of their own, and that only a timer or another thread can end.
module Main (main) where

import Control.Concurrent
import Control.Concurrent.STM
import Control.Exception (evaluate)
import Control.Monad (forever, unless, void)
import Data.IORef
import System.Environment (getArgs)
import System.Timeout (timeout)

count :: Int -> Int
count !n = if n < 0 then n else count (n + 1)

mix :: Word -> Word
mix !n = if n == 0 then n else mix (if even n then n `div` 2 else 3 * n + 1)

later :: IO () -> IO ()
later action = void (forkIO (threadDelay 20000 >> action))

poll :: IO Bool -> IO () -> IO ()
poll isDone pause = isDone >>= \done -> unless done (pause >> poll isDone pause)

main :: IO ()
main = do
  [mode] <- getArgs
  flag <- newIORef False
  shared <- newTVarIO False
  case mode of
    "allocate" -> void (timeout 20000 (evaluate (length (show (product [1 ..] :: Integer)))))
    "count" -> void (timeout 20000 (evaluate (count 0)))
    "mix" -> void (timeout 20000 (evaluate (mix 27)))
    "yield" -> void (timeout 20000 (forever yield))
    "poll" -> later (writeIORef flag True) >> poll (readIORef flag) (return ())
    "poll-yield" -> later (writeIORef flag True) >> poll (readIORef flag) yield
    "poll-stm" -> later (atomically (writeTVar shared True)) >> poll (readTVarIO shared) yield
    _ -> fail mode
  putStrLn "ended"
