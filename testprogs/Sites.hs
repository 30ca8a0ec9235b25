{-# LANGUAGE BangPatterns, MagicHash, UnboxedTuples #-}
-- Allocates at sites that it chooses at random, and counts what each made and what is still held.
-- Usage: Sites ROUNDS THREADS. It prints "SITE MADE KEPT BYTES-KEPT", and then calls look_here.
module Main (main) where

import Control.Concurrent
import Control.Monad
import Data.IORef
import Foreign
import GHC.Exts
import GHC.IO (IO (..))
import System.Environment (getArgs)
import System.IO
import System.Mem

foreign import ccall safe "look_here" lookHere :: Ptr () -> IO ()

data Kept = Cell !Int !Kept | Bytes (MutableByteArray# RealWorld) !Kept | End

{-# NOINLINE common #-}
common :: Int -> Kept -> IO Kept
common !n !rest = return $! Cell n rest

{-# NOINLINE rare #-}
rare :: Int -> Kept -> IO Kept
rare !n !rest = return $! Cell (n + 1) rest

{-# NOINLINE wasted #-}
wasted :: Int -> Kept -> IO Kept
wasted !n !rest = return $! Cell (n + 2) rest

{-# NOINLINE large #-}
large :: Int -> Kept -> IO Kept
large (I# n) !rest = IO (\s -> case newByteArray# n s of (# s', a #) -> (# s', Bytes a rest #))

{-# NOINLINE pinned #-}
pinned :: Int -> Kept -> IO Kept
pinned (I# n) !rest = IO (\s -> case newPinnedByteArray# n s of (# s', a #) -> (# s', Bytes a rest #))

names :: [String]
names = ["common", "rare", "wasted", "large", "pinned"]

-- Three counters for each site, outside the heap.
tally :: Ptr Int -> Int -> Bool -> Int -> IO ()
tally counts site kept bytes = zipWithM_ add [3 * site ..] (1 : [x | kept, x <- [1, bytes]])
  where add i x = peekElemOff counts i >>= pokeElemOff counts i . (+ x)

work :: Ptr Int -> Int -> Word64 -> Kept -> IO Kept
work _ 0 _ held = return held
work counts left !seed !held = do
  let next = seed * 6364136223846793005 + 1442695040888963407
      draw = fromIntegral (next `shiftR` 40) `mod` 1000 :: Int
      size = 16 * (fromIntegral (next `shiftR` 20) `mod` 400 + 1)
      cell site make keep = do
        made <- make left held
        tally counts site keep 24
        return (if keep then made else held)
      array site make bytes = tally counts site True (bytes + 16 + 24) >> make bytes held
  held' <- case () of
    _ | draw < 500 -> cell 0 common True
      | draw < 550 -> cell 1 rare True
      | draw < 552 -> array 3 large (size + 4096)
      | draw < 555 -> array 4 pinned (size `div` 64 * 16 + 16)
      | otherwise -> cell 2 wasted False
  work counts (left - 1) next held'

main :: IO ()
main = do
  [rounds, threads] <- map read <$> getArgs
  results <- forM [0 .. threads - 1] $ \capability -> do
    seed <- withBinaryFile "/dev/urandom" ReadMode $ \h -> alloca $ \p -> hGetBuf h p 8 >> peek p
    counts <- callocArray 15
    done <- newEmptyMVar
    _ <- forkOn capability (work counts rounds seed End >>= putMVar done)
    return (counts, done)
  held <- mapM (takeMVar . snd) results >>= newIORef
  totals <- foldr1 (zipWith (+)) <$> mapM (peekArray 15 . fst) results
  forM_ (zip [0, 3 ..] names) $ \(i, name) -> putStrLn (unwords (name : map show (take 3 (drop i totals))))
  performMajorGC
  lookHere nullPtr
  readIORef held >>= print . length
