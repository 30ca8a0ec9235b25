{-# LANGUAGE MagicHash, UnboxedTuples #-}
-- A heap that grows and then falls, for testing moments and targets. Usage: Phases MODE COUNT.
module Main (main) where

import Control.Exception (evaluate)
import Control.Monad
import Data.IORef
import Foreign.Ptr (nullPtr)
import Foreign.Storable (poke)
import GHC.Exts (Ptr (..), anyToAddr#)
import GHC.IO (IO (..), unIO)
import GHC.Stats
import System.Environment (getArgs)
import System.IO
import System.Mem

data Items = Item !Int !Items | None

foreign import ccall safe "look_here" lookHere :: Ptr () -> IO ()

{-# NOINLINE look #-}
look :: a -> IO ()
look x = IO (\s -> case anyToAddr# x s of (# s', a #) -> unIO (lookHere (Ptr a)) s')

{-# NOINLINE grow #-}
grow :: IORef Items -> Int -> IO ()
grow items count = forM_ [1 .. count] $ \i -> modifyIORef' items (Item i)

size :: Int -> Items -> Int
size n None = n
size n (Item _ rest) = size (n + 1) rest

main :: IO ()
main = do
  [mode, number] <- getArgs
  hSetBuffering stdout LineBuffering
  let count = read number
  items <- newIORef None
  case mode of
    -- Three times: COUNT more items, the collections so far (needs +RTS -T), and look_here.
    "steps" -> replicateM_ 3 $ do
      grow items count
      performMinorGC
      getRTSStats >>= print . gcs
      readIORef items >>= evaluate >>= look
    -- COUNT items grow old and die. Until a major collection, the figures only rise from there.
    "fall" -> do
      performMajorGC
      grow items count
      replicateM_ 2 performMinorGC
      readIORef items >>= print . size 0
      writeIORef items None
      replicateM_ 20 $ do
        grow items (count `div` 100)
        replicateM_ 2 performMinorGC
    -- 80 heaps that grow old and die. The 41st has a fifth more items than the others.
    "waves" -> forM_ [1 .. 80 :: Int] $ \wave -> do
      grow items (if wave == 41 then count + count `div` 5 else count)
      performMinorGC
      writeIORef items None
    "late" -> performMinorGC >> grow items count
    "wait" -> grow items count >> putStrLn "ready" >> void getLine
    -- Nearly always collecting, until there is input.
    "busy" -> do
      grow items count
      putStrLn "ready"
      let loop = performMajorGC >> hReady stdin >>= \done -> unless done loop
      loop
    "crash" -> grow items count >> performMajorGC >> poke nullPtr count
    _ -> grow items count
  readIORef items >>= print . size 0
