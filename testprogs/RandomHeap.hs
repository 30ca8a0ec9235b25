{-# LANGUAGE BangPatterns, MagicHash, UnboxedTuples #-}
-- Usage: RandomHeap SEED COUNT. Builds a random graph, describes it, stops in look_here, and then
-- collects and says what the collector kept. Run it with a nursery large enough never to fill.
--   node N ADDRESS KIND LENGTH    slot N INDEX TARGET    (a later line replaces an earlier one)
--   root KIND N                   weak KEY VALUE         kept N
-- The target -1 is the static Nil.
module Main (main) where

import Control.Concurrent
import Control.Monad
import Data.Bits
import Data.IORef
import Data.Maybe
import Foreign.StablePtr
import GHC.Exts
import GHC.IO (IO (..), unsafePerformIO)
import GHC.IOArray
import System.Environment (getArgs)
import System.IO
import System.Mem (performMajorGC)
import System.Mem.Weak

data Node
  = Nil
  | Leaf Int#
  | Pair Int# !Node !Node
  | Cell Int# {-# UNPACK #-} !(IORef Node)
  | Small Int# (SmallMutableArray# RealWorld Node)
  | Array Int# (MutableArray# RealWorld Node)
  | Pinned Int# (MutableByteArray# RealWorld)

foreign import ccall safe "look_here" lookHere :: Ptr () -> IO ()

{-# NOINLINE global #-}
global :: IORef Node
global = unsafePerformIO (newIORef Nil)

data World = World
  { state :: IORef Word
  , table :: IOArray Int Node
  , orphans :: IORef [Int] -- what nothing points to yet
  }

-- A number below the bound, from SplitMix64.
below :: World -> Int -> IO Int
below world bound = do
  modifyIORef' (state world) (+ 0x9e3779b97f4a7c15)
  let mix by factor z = (z `xor` shiftR z by) * factor
  z <- mix 31 1 . mix 27 0x94d049bb133111eb . mix 30 0xbf58476d1ce4e5b9 <$> readIORef (state world)
  return (fromIntegral (z `mod` fromIntegral bound))

percent :: World -> Int -> IO Bool
percent world chance = (< chance) <$> below world 100

say :: String -> [Int] -> IO ()
say word numbers = putStrLn (unwords (word : map show numbers))

node :: World -> Int -> IO Node
node world n = if n < 0 then return Nil else readIOArray (table world) n

-- Adopting orphans makes deep trees, and the other choices join their branches.
earlier :: World -> Int -> Int -> IO Int
earlier world sharing n = do
  shares <- percent world sharing
  near <- percent world 70
  waiting <- readIORef (orphans world)
  case waiting of
    _ | shares && n > 0 -> (\back -> n - 1 - back) <$> below world (if near then min n 8 else n)
    first : rest | near -> writeIORef (orphans world) rest >> return first
    _ -> return (-1)

setSlot :: World -> Int -> Int -> Int -> IO ()
setSlot world n index@(I# i) target = do
  !holder <- node world n
  !value <- node world target
  let done = say "slot" [n, index, target]
  case holder of
    Cell _ ref | index == 0 -> writeIORef ref value >> done
    Small _ array -> IO (\s -> (# writeSmallArray# array i value s, () #)) >> done
    Array _ array -> IO (\s -> (# writeArray# array i value s, () #)) >> done
    _ -> return ()

-- Gives the kind and the length for the description.
addNode :: World -> Int -> Int -> IO String
addNode world sharing n@(I# label) = do
  kind <- below world 10
  size@(I# count) <- (+ 1) <$> below world 4
  let store !made = writeIOArray (table world) n made
      fill slots = forM_ [0 .. slots - 1] $ \i -> earlier world sharing n >>= setSlot world n i
      half i = earlier world sharing n >>= \target -> say "slot" [n, i, target] >> node world target
  name <- case kind of
    0 -> "Leaf" <$ store (Leaf label)
    1 -> IO (\s -> case newPinnedByteArray# (count *# 8#) s of
                     (# t, bytes #) -> (# t, Pinned label bytes #)) >>= store >> return "Pinned"
    2 -> IO (\s -> case newSmallArray# count Nil s of
                     (# t, array #) -> (# t, Small label array #)) >>= store >> "Small" <$ fill size
    3 -> IO (\s -> case newArray# count Nil s of
                     (# t, array #) -> (# t, Array label array #)) >>= store >> "Array" <$ fill size
    _ | kind < 7 -> newIORef Nil >>= store . Cell label >> "Cell" <$ fill 1
    _ -> "Pair" <$ (Pair label <$> half 0 <*> half 1 >>= store)
  modifyIORef' (orphans world) (n :)
  return (name ++ " " ++ show size)

{-# NOINLINE holdUntil #-}
holdUntil :: MVar () -> Node -> IO ()
holdUntil gate held = readMVar gate >> IO (\s -> (# touch# held s, () #))

addRoot :: World -> MVar () -> Int -> IO ()
addRoot world gate n = do
  !held <- node world n
  onStack <- percent world 50
  if onStack then forkIO (holdUntil gate held) >> yield else void (newStablePtr held)
  say (if onStack then "root stack" else "root stable-pointer") [n]

addWeak :: World -> Int -> Int -> IO ()
addWeak world k v = do
  !key <- node world k
  !value <- node world v
  _ <- mkWeak key value Nothing
  say "weak" [k, v]

{-# NOINLINE addressOf #-}
addressOf :: a -> IO Int
addressOf x = IO (\s -> case anyToAddr# x s of (# t, a #) -> (# t, I# (addr2Int# a) .&. (-8) #))

{-# NOINLINE describedHeap #-}
describedHeap :: Word -> Int -> MVar () -> IO [Weak ()]
describedHeap seed count gate = do
  world <- World <$> newIORef seed <*> newIOArray (0, count - 1) Nil <*> newIORef []
  sharing <- (\level -> [0, 5, 15, 40] !! level) <$> below world 4
  oldest <- below world (2 * count)
  kinds <- forM [0 .. count - 1] $ \n -> do
    when (n == oldest) performMajorGC
    addNode world sharing n
  cycles <- below world (count `div` 4)
  replicateM_ cycles $ do
    n <- below world count
    far <- percent world 50
    reach <- below world (if far then count - n else min 8 (count - n))
    setSlot world n 0 (n + reach)
  newest : others <- readIORef (orphans world)
  node world newest >>= (writeIORef global $!) >> say "root global" [newest]
  forM_ others $ \n -> below world 4 >>= \fate -> case fate of
    0 -> return ()
    1 -> below world count >>= \key -> addWeak world key n
    _ -> addRoot world gate n
  replicateM_ 2 (below world count >>= addRoot world gate)
  replicateM_ 4 (join (addWeak world <$> below world count <*> below world count))
  forM (zip [0 ..] kinds) $ \(n, kind) -> do
    !made <- node world n
    address <- addressOf made
    putStrLn (unwords ["node", show n, show address, kind])
    mkWeak made () Nothing

main :: IO ()
main = do
  [seed, count] <- getArgs
  gate <- newEmptyMVar
  probes <- describedHeap (read seed) (read count) gate
  hFlush stdout
  lookHere (Ptr nullAddr#)
  performMajorGC
  forM_ (zip [0 ..] probes) $ \(n, probe) -> do
    kept <- deRefWeak probe
    when (isJust kept) (say "kept" [n])
  readIORef global >>= \held -> putMVar gate () >> holdUntil gate held
