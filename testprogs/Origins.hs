{-# LANGUAGE BangPatterns, MagicHash, UnboxedTuples #-}
-- Objects of known origin, for `trace`. Usage: Origins CASE.
-- Each object is made at one of two sites, by the toss of a real coin. The program prints
-- "site INDEX NAME", truth.c prints where the object is after each collection, and then the object
-- is handed to look_here. The tests find each site's line by its comment.
module Main (main) where

import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad
import Data.IORef
import qualified Data.Map.Strict as Map
import Foreign.StablePtr
import GHC.Exts
import GHC.IO (IO (..), unIO)
import GHC.Weak (Weak (..))
import System.Environment (getArgs)
import System.IO
import System.Mem

foreign import ccall unsafe "start_counting" startCounting :: IO ()
foreign import ccall unsafe "choose" choose :: Int -> StablePtr (Weak ()) -> IO ()
foreign import ccall unsafe "toss" toss :: IO Int
foreign import ccall safe "look_here" lookHere :: Ptr () -> IO ()

data Thing = Thing !Int !Int | Absent

-- Any object at all, lifted or not. Nothing ever evaluates its field.
data Box = Box Any

-- Coercing an unlifted object itself would enter it, so its box is coerced.
data RefBox a = RefBox (MutVar# RealWorld a)
data ArrayBox = ArrayBox (MutableArray# RealWorld Int)
data BytesBox = BytesBox (MutableByteArray# RealWorld)

type Site = Int -> IO Box

box :: a -> Box
box x = Box (unsafeCoerce# x)

{-# NOINLINE thingA #-}
thingA :: Site
thingA n = IO (\s -> let !x = Thing n 1 in (# s, box x #)) -- site thingA

{-# NOINLINE thingB #-}
thingB :: Site
thingB n = IO (\s -> let !x = Thing n 2 in (# s, box x #)) -- site thingB

{-# NOINLINE refA #-}
refA :: Site
refA n = IO (\s -> case newMutVar# n s of (# s', v #) -> (# s', unsafeCoerce# (RefBox v) #)) -- site refA

{-# NOINLINE refB #-}
refB :: Site
refB n = IO (\s -> case newMutVar# [n] s of (# s', v #) -> (# s', unsafeCoerce# (RefBox v) #)) -- site refB

{-# NOINLINE slow #-}
slow :: Int -> Int -> Thing
slow n m = lazy (Thing (n * m) m) -- site slow

{-# NOINLINE thunkA #-}
thunkA :: Site
thunkA n = return (Box (unsafeCoerce# (slow n 3))) -- site thunkA

{-# NOINLINE thunkB #-}
thunkB :: Site
thunkB n = return (Box (unsafeCoerce# (slow n 4))) -- site thunkB

{-# NOINLINE arrayA #-}
arrayA :: Site
arrayA n = IO (\s -> case newArray# 5000# n s of (# s', v #) -> (# s', unsafeCoerce# (ArrayBox v) #)) -- site arrayA

{-# NOINLINE arrayB #-}
arrayB :: Site
arrayB n = IO (\s -> case newArray# 6000# n s of (# s', v #) -> (# s', unsafeCoerce# (ArrayBox v) #)) -- site arrayB

{-# NOINLINE pinnedA #-}
pinnedA :: Site
pinnedA _ = IO (\s -> case newPinnedByteArray# 40# s of (# s', v #) -> (# s', unsafeCoerce# (BytesBox v) #)) -- site pinnedA

{-# NOINLINE pinnedB #-}
pinnedB :: Site
pinnedB _ = IO (\s -> case newPinnedByteArray# 48# s of (# s', v #) -> (# s', unsafeCoerce# (BytesBox v) #)) -- site pinnedB

{-# NOINLINE bytesA #-}
bytesA :: Site
bytesA _ = IO (\s -> case newByteArray# 3000# s of (# s', v #) -> (# s', unsafeCoerce# (BytesBox v) #)) -- site bytesA

{-# NOINLINE bytesB #-}
bytesB :: Site
bytesB _ = IO (\s -> case newByteArray# 2900# s of (# s', v #) -> (# s', unsafeCoerce# (BytesBox v) #)) -- site bytesB

{-# NOINLINE intA #-}
intA :: Site
intA n = IO (\s -> let !x = n `rem` 7 in (# s, box x #)) -- site intA

{-# NOINLINE intB #-}
intB :: Site
intB n = IO (\s -> let !x = n `rem` 9 in (# s, box x #)) -- site intB

{-# NOINLINE constant #-}
constant :: Thing
constant = Thing 7 7

-- Makes the object at one of the two sites, and tells truth.c to report on it.
{-# NOINLINE make #-}
make :: Int -> String -> Site -> Site -> IO Box
make index name a b = do
  n <- toss
  made@(Box x) <- if even n then a (n + 1000) else b (n + 1000) -- site make
  weak <- IO (\s -> case mkWeakNoFinalizer# x () s of (# s', w #) -> (# s', Weak w #))
  newStablePtr weak >>= choose index
  putStrLn (unwords ["site", show index, name ++ if even n then "A" else "B"])
  return made

{-# NOINLINE look #-}
look :: Box -> IO ()
look (Box x) = do
  IO (\s -> case anyToAddr# x s of (# s', a #) -> unIO (lookHere (Ptr a)) s')
  IO (\s -> (# touch# x s, () #))

{-# NOINLINE overwrite #-}
overwrite :: Box -> Int -> IO ()
overwrite it n = case unsafeCoerce# it of RefBox v -> IO (\s -> (# writeMutVar# v n s, () #))

{-# NOINLINE overwriteCell #-}
overwriteCell :: Box -> Int -> IO ()
overwriteCell it n = case unsafeCoerce# it of ArrayBox v -> IO (\s -> (# writeArray# v 17# n s, () #))

-- Fills the nursery with the same constructor from the same site, over and over.
{-# NOINLINE litter #-}
litter :: Site -> Int -> IO ()
litter site count = forM_ [1 .. count] site

-- The chosen object lands where one just like it was, from the other site, a collection earlier.
reused :: IO ()
reused = do
  n <- toss
  let (first, second) = if even n then (thingB, thingA) else (thingA, thingB)
  (_, before) <- sameSpot first
  (it, after) <- sameSpot second
  putStrLn (unwords ["spots", show before, show after])
  putStrLn ("site 0 thing" ++ if even n then "A" else "B")
  look it

{-# NOINLINE sameSpot #-}
sameSpot :: Site -> IO (Box, Ptr ())
sameSpot site = do
  performMinorGC
  litter site 2000
  made@(Box x) <- site 5
  IO (\s -> case anyToAddr# x s of (# s', a #) -> (# s', (made, Ptr a) #))

threads :: IO ()
threads = do
  results <- forM [0 .. 2] $ \index -> do
    result <- newEmptyMVar
    _ <- forkOn index $ do
      table <- newIORef Map.empty
      let fill from = forM_ [from .. from + 15000 :: Int] $ \i -> thingA i >>= modifyIORef' table . Map.insert i
      fill 0
      make index "thing" thingA thingB >>= modifyIORef' table . Map.insert (-1)
      fill 20000 >> performMajorGC >> fill 40000
      readIORef table >>= putMVar result
    return result
  tables <- mapM takeMVar results
  performMajorGC
  mapM_ (look . (Map.! (-1))) tables

run :: String -> IO ()
run "fresh" = make 0 "thing" thingA thingB >>= look
run "reused" = reused
run "travelled" = do
  it <- make 0 "thing" thingA thingB
  replicateM_ 100 performMajorGC
  look it
run "mortal" = do
  it <- make 0 "thing" thingA thingB
  look it >> replicateM_ 3 performMajorGC >> look it
  replicateM_ 3 performMinorGC >> performMajorGC
run "slid" = do
  ballast <- forM [1 .. 3] $ \n -> (mapM thingB [n .. 2000] >>= newIORef) <* performMajorGC <* performMajorGC
  it <- make 0 "thing" thingA thingB
  forM_ ballast $ \cell -> performMajorGC >> performMajorGC >> readIORef cell >>= evaluate . length >> writeIORef cell []
  performMajorGC >> look it
run "ref" = do
  it <- make 0 "ref" refA refB
  forM_ [1 .. 300000] $ \i -> do
    overwrite it i
    when (i `mod` 1000 == 0) (if i `mod` 100000 == 50000 then performMajorGC else performMinorGC)
  overwrite it 0 >> look it
run "thunk" = do
  it@(Box x) <- make 0 "thunk" thunkA thunkB
  performMajorGC >> performMajorGC
  look it
  value <- evaluate (unsafeCoerce# x :: Thing)
  look it
  performMajorGC
  look (box value)
run "array" = do
  it <- make 0 "array" arrayA arrayB
  forM_ [1 .. 300000] (overwriteCell it)
  performMajorGC >> overwriteCell it 0 >> look it
  performMajorGC
run "pinned" = do
  litter pinnedA 5000 >> performMajorGC >> litter pinnedB 30
  it <- make 0 "pinned" pinnedA pinnedB
  litter pinnedA 10 >> performMajorGC >> look it
run "bytes" = make 0 "bytes" bytesA bytesB >>= \it -> performMajorGC >> look it
run "static" = evaluate constant >>= look . box
run "int" = make 0 "int" intA intB >>= \it -> look it >> performMajorGC >> look it
run "threads" = threads
run other = fail ("no such case: " ++ other)

main :: IO ()
main = do
  startCounting
  hSetBuffering stdout LineBuffering
  getArgs >>= mapM_ run
