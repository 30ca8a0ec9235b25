{-# LANGUAGE BangPatterns #-}
-- Workers that each grow a chain of Cells which only their running code holds, and that consult a
-- CAF which only their code refers to. Usage: Running WORKERS CELLS [spin].
-- Each makes an unsafe call of look_here with every 1000th count, so a chain is then that long.
-- With `spin` they then go round their chains while another thread calls look_here with 0.
module Main (main) where

import Control.Concurrent
import Control.Monad
import Data.IORef
import Foreign
import System.Environment

data Chain = Cell !Int !Chain | End

data Entry = Entry !Int

foreign import ccall unsafe "look_here" lookHere :: Ptr () -> IO ()

foreign import ccall unsafe "_exit" exitNow :: Int32 -> IO ()

{-# NOINLINE entries #-}
entries :: [Entry]
entries = from 1001
  where from n | n > 1050 = []
               | otherwise = let { !entry = Entry n; !rest = from (n + 1) } in entry : rest

{-# NOINLINE weight #-}
weight :: [Entry] -> Int -> Int
weight (Entry n : _) i = n + i
weight [] i = i

{-# NOINLINE grow #-}
grow :: IORef Int -> Int -> Int -> Chain -> IO Chain
grow progress limit !count !chain
  | count == limit = return chain
  | otherwise = do
      when (count `rem` 1000 == 999) (lookHere (nullPtr `plusPtr` count))
      writeIORef progress (weight entries count)
      !value <- readIORef progress
      grow progress limit (count + 1) (Cell value chain)

total :: Int -> Chain -> Int
total !sofar (Cell n rest) = total (sofar + n) rest
total sofar End = sofar

-- It never allocates, so it never leaves Haskell code.
{-# NOINLINE spin #-}
spin :: Ptr Int -> Chain -> IO ()
spin flag chain = do
  previous <- peek flag
  poke flag (total (weight entries (signum previous)) chain)
  spin flag chain

-- The first capability is the one that no worker takes.
main :: IO ()
main = do
  done <- newEmptyMVar
  _ <- forkOn 0 (supervise >> putMVar done ())
  takeMVar done

supervise :: IO ()
supervise = do
  first : second : mode <- getArgs
  let (workers, cells) = (read first, read second)
  results <- forM [1 .. workers] $ \number -> do
    result <- newEmptyMVar
    progress <- newIORef 0
    flag <- new 0
    _ <- forkOn number $ do
      chain <- grow progress cells 0 End
      if null mode then putMVar result $! total 0 chain else spin flag chain
    return (result, flag)
  unless (null mode) $ do
    let await flag = peek flag >>= \sum' -> when (sum' == 0) (yield >> await flag)
    mapM_ (await . snd) results
    replicateM_ 5 (lookHere nullPtr)
    exitNow 0
  mapM (takeMVar . fst) results >>= print
