{-# LANGUAGE BangPatterns, MagicHash, UnboxedTuples #-}
-- A heap with every kind of closure and root, where each Marker is held in exactly one way.
-- It prints "at NAME ADDRESS" for each object of interest, stops in look_here, and then collects
-- and prints "kept NAME" for each Marker that the collector kept.
module Main (main) where

import Control.Concurrent
import Control.Exception
import Control.Monad
import Data.IORef
import Data.Maybe
import Foreign hiding (void)
import GHC.Conc
import GHC.Exts
import GHC.IO (IO (..), unIO)
import System.IO
import System.IO.Unsafe
import System.Mem
import System.Mem.StableName
import System.Mem.Weak hiding (Weak)
import qualified System.Mem.Weak as Memory

data Marker = Marker !Int

data Pair = Pair Marker Marker

data Chain = Link Chain | End Marker

data Sample = Sample String [Int] (Maybe Double, Maybe ()) Int !Int

-- Shares its name with a constructor in base.
data Weak = Weak Sample

-- Holds any unlifted object.
data Box = Box ByteArray#

foreign import ccall safe "look_here" lookHere :: Ptr () -> IO ()

{-# NOINLINE registry #-}
registry :: IORef [(String, Memory.Weak Marker)]
registry = unsafePerformIO (newIORef [])

{-# NOINLINE marker #-}
marker :: String -> IO Marker
marker name = do
  number <- length <$> readIORef registry
  made <- evaluate (Marker number)
  weak <- mkWeakPtr made Nothing
  modifyIORef registry ((name, weak) :)
  return made

-- The optimiser can see nothing through these two.
{-# NOINLINE use #-}
use :: a -> IO ()
use x = IO (\s -> (# touch# x s, () #))

{-# NOINLINE opaque #-}
opaque :: a -> a
opaque x = x

{-# NOINLINE addressOf #-}
addressOf :: a -> IO Word
addressOf x = IO (\s -> case anyToAddr# x s of (# s', a #) -> (# s', W# (int2Word# (addr2Int# a)) #))

report :: String -> Word -> IO ()
report name address = putStrLn (unwords ["at", name, show address])

box :: (State# RealWorld -> (# State# RealWorld, ByteArray# #)) -> IO Box
box make = IO (\s -> case make s of (# s', a #) -> (# s', Box a #))

{-# NOINLINE bytes #-}
bytes :: Bool -> Int -> IO Box
bytes pinned (I# size) = box $ \s ->
  case (if pinned then newPinnedByteArray# size s else newByteArray# size s) of
    (# s', a #) -> unsafeFreezeByteArray# a (setByteArray# a 0# size 0# s')

{-# NOINLINE inside #-}
inside :: Box -> IO Word
inside (Box a) = return $! W# (int2Word# (addr2Int# (byteArrayContents# a))) - 16

{-# NOINLINE array #-}
array :: Bool -> Int -> Marker -> IO Box
array frozen (I# size) m = box $ \s -> case newArray# size (unsafeCoerce# ()) s of
  (# s', a #) -> case writeArray# a (size -# 1#) m s' of
    s'' | frozen -> unsafeCoerce# (unsafeFreezeArray# a s'')
        | otherwise -> (# s'', unsafeCoerce# a #)

{-# NOINLINE smallArray #-}
smallArray :: Bool -> Marker -> IO Box
smallArray frozen m = box $ \s -> case newSmallArray# 3# m s of
  (# s', a #) | frozen -> unsafeCoerce# (unsafeFreezeSmallArray# a s')
              | otherwise -> (# s', unsafeCoerce# a #)

-- Byte code that is never run: an AP of a BCO whose pointers hold the marker.
{-# NOINLINE byteCode #-}
byteCode :: Marker -> IO (IORef ())
byteCode m = do
  Box code <- bytes False 8
  Box pointers <- array True 1 m
  IO $ \s -> case newBCO# code code (unsafeCoerce# pointers) 0# code s of
    (# s', bco #) -> case mkApUpd0# bco of (# thunk #) -> unIO (newIORef thunk) s'

{-# NOINLINE mixed #-}
mixed :: Int# -> Marker -> Double# -> Int -> IO ()
mixed a m b c = print (I# a, D# b, c) >> use m

{-# NOINLINE weigh #-}
weigh :: Marker -> Int
weigh (Marker n) = n * 1000

{-# NOINLINE firstOf #-}
firstOf :: Pair -> Maybe Marker
firstOf pair = Just (case pair of Pair first _ -> first)

{-# NOINLINE waitFor #-}
waitFor :: MVar () -> Int
waitFor gate = unsafePerformIO (takeMVar gate >> return 1)

-- Forks, and returns once the thread has blocked.
blocked :: IO a -> IO ThreadId
blocked action = do
  thread <- forkIO (void action)
  let wait = threadStatus thread >>= \status -> when (status == ThreadRunning) (yield >> wait)
  thread <$ wait

{-# NOINLINE holdOnStack #-}
holdOnStack :: String -> IO () -> IO ()
holdOnStack name wait = do
  m <- marker name
  wait
  use m

{-# NOINLINE descend #-}
descend :: MVar () -> Int -> IO Int
descend gate 0 = 0 <$ takeMVar gate
descend gate depth = descend gate (depth - 1) >>= \n -> return $! n + 1

data Wide = Wide !Int !Int !Int !Int !Int !Int !Int !Int

data Wider = Wider {-# UNPACK #-} !Wide {-# UNPACK #-} !Wide {-# UNPACK #-} !Wide {-# UNPACK #-} !Wide
                   {-# UNPACK #-} !Wide {-# UNPACK #-} !Wide {-# UNPACK #-} !Wide {-# UNPACK #-} !Wide

-- So many words are live across the wait that the frame needs a large bitmap.
{-# NOINLINE bigFrame #-}
bigFrame :: MVar () -> Wider -> IO ()
bigFrame gate (Wider a b c d e f g h) = do
  m <- marker "big-frame"
  takeMVar gate
  use (Wider b a d c f e h g)
  use m

{-# NOINLINE table #-}
table :: IORef (Maybe Marker)
table = unsafePerformIO (newIORef Nothing)

{-# NOINLINE forgotten #-}
forgotten :: IORef (Maybe Marker)
forgotten = unsafePerformIO (newIORef Nothing)

{-# NOINLINE closures #-}
closures :: MVar () -> IO [Any]
closures gate = sequence
  [ hold "constructor" $ \m -> return (Just m)
  , hold "ioref" newIORef
  , hold "mvar" newMVar
  , hold "tvar" newTVarIO
  , hold "array" (array False 3)
  , hold "frozen-array" (array True 3)
  , hold "large-array" (array False 5000)
  , hold "small-array" (smallArray False)
  , hold "frozen-small-array" (smallArray True)
  , hold "function" $ \m -> return (Just (\x -> weigh m + x))
  , hold "thunk" $ \m -> return (Just (weigh m))
  , hold "pap" $ \m -> evaluate (opaque mixed 66# m 1.5##)
  , hold "bco" byteCode
  , hold "selector" $ \m -> do
      return $! firstOf (opaque (Pair m m))
  , hold "ap-stack" $ \m -> do
      let suspended = case waitFor gate of !n -> n + weigh (opaque m)
      blocked (evaluate (opaque suspended)) >>= killThread
      return (Just suspended)
  , hold "chain" $ \m -> return $! foldr (\_ !rest -> Link rest) (End m) [1 .. 30000 :: Int]
  , do let contested = waitFor (opaque gate) + 1
       replicateM_ 2 (blocked (evaluate (opaque contested)))
       unsafeCoerce# <$> makeStableName contested
  ]
  where hold name make = marker name >>= make >>= evaluate . unsafeCoerce#

{-# NOINLINE threads #-}
threads :: MVar () -> TVar Bool -> IO ()
threads gate flag = do
  let wide = opaque (Wide 1 2 3 4 5 6 7 8)
  _ <- blocked (holdOnStack "stack" (takeMVar gate))
  _ <- blocked (holdOnStack "deep-stack" (void (descend gate 100000)))
  _ <- blocked (holdOnStack "sleeper" (threadDelay 1000000000))
  _ <- blocked (bigFrame gate (opaque (Wider wide wide wide wide wide wide wide wide)))
  _ <- blocked (marker "handler" >>= \m -> takeMVar gate `onException` use m)
  _ <- blocked $ do
    scratch <- newTVarIO Nothing
    atomically $ do
      unsafeIOToSTM (marker "transaction") >>= writeTVar scratch . Just
      unsafeIOToSTM (takeMVar gate)
  _ <- blocked (atomically (readTVar flag >>= (`unless` retry)))
  _ <- blocked $ do
    m <- marker "stm-frames"
    let stuck = unsafeIOToSTM (takeMVar gate)
    atomically ((stuck `orElse` unsafeIOToSTM (use m)) `catchSTM` \e -> throwSTM (e :: IOException))
  return ()

{-# NOINLINE roots #-}
roots :: IORef () -> IO ()
roots key = do
  marker "caf" >>= writeIORef table . Just
  slot <- marker "stable-pointer" >>= newStablePtr
  report "slot" (fromIntegral (ptrToWordPtr (castStablePtrToPtr slot)))
  _ <- marker "weak-value" >>= \m -> mkWeak key m Nothing
  _ <- marker "finalizer" >>= \m -> mkWeakIORef key (use m)
  return ()

-- These die after the last collection before the stop.
{-# NOINLINE doomed #-}
doomed :: IO (IORef [Any])
doomed = do
  key <- newIORef ()
  _ <- marker "dead-key-value" >>= \m -> mkWeak key m Nothing
  _ <- marker "dead-key-finalizer" >>= \m -> mkWeakIORef key (forever (threadDelay 1000000 >> use m))
  gate <- newEmptyMVar
  _ <- blocked (holdOnStack "deadlocked" (takeMVar gate `catch` \BlockedIndefinitelyOnMVar -> threadDelay 1000000000))
  dropped <- marker "garbage"
  marker "dead-caf" >>= writeIORef forgotten . Just
  newIORef [unsafeCoerce# key, unsafeCoerce# gate, unsafeCoerce# dropped]

{-# NOINLINE compacted #-}
compacted :: Int -> IO Marker
compacted n = do
  Pair dropped kept <- IO $ \s0 -> case compactNew# 4096## s0 of
    (# s1, region #) -> compactAdd# region (opaque (Pair (Marker n) (Marker (n + 1)))) s1
  addressOf dropped >>= report "compact-dropped"
  addressOf kept >>= report "compact-kept"
  return kept

-- A byte array whose contents are a perfect copy of a Marker.
{-# NOINLINE forgery #-}
forgery :: Bool -> Marker -> IO Box
forgery pinned m = do
  header <- addressOf m >>= peek . wordPtrToPtr . fromIntegral . (.&. complement 7)
  Box a <- bytes pinned 64
  case header of W# h -> IO (\s -> (# writeWordArray# (unsafeCoerce# a) 2# h s, Box a #))

{-# NOINLINE shrink #-}
shrink :: Box -> IO ()
shrink (Box a) = IO (\s -> (# shrinkMutableByteArray# (unsafeCoerce# a) 8# s, () #))

{-# NOINLINE rawMemory #-}
rawMemory :: IO [Box]
rawMemory = do
  model <- evaluate (opaque (Marker 2000))
  arrays <- forM ["forged", "forged-pinned", "shrunk", "after-shrunk"] $ \name ->
    (,) name <$> forgery (name == "forged-pinned") model
  mapM_ shrink (lookup "shrunk" arrays)
  large <- bytes True 3000000
  bytes True 32 >>= inside >>= report "pinned-dropped"
  forM_ (("large-pinned", large) : arrays) $ \(name, a) -> inside a >>= report name
  return (large : map snd arrays)

{-# NOINLINE oddments #-}
oddments :: Int -> IO (IORef Int, Weak)
oddments seven = do
  let lazy = weigh (opaque (Marker seven))
  cell <- newIORef lazy
  thunk <- readIORef cell >>= addressOf
  _ <- readIORef cell >>= evaluate
  report "evaluated-thunk" thunk
  evaluate (opaque 42 :: Int) >>= addressOf >>= report "small-int"
  (mallocBytes 64 :: IO (Ptr ())) >>= report "malloc" . fromIntegral . ptrToWordPtr
  let text = "a\n\955\&1"
  _ <- evaluate (length (opaque text))
  !sample <- evaluate (Sample text [7, -8] (Just 2.5, Nothing) (weigh (opaque (Marker (seven + 1)))) seven)
  (,) cell <$> evaluate (opaque (Weak sample))

{-# NOINLINE eachMarker #-}
eachMarker :: (String -> Marker -> IO ()) -> IO ()
eachMarker act = readIORef registry >>= mapM_ (\(name, weak) -> deRefWeak weak >>= mapM_ (act name))

main :: IO ()
main = do
  gate <- newEmptyMVar
  flag <- newTVarIO False
  key <- newIORef ()
  early <- newIORef 0
  held <- closures gate
  threads gate flag
  roots key
  kept <- compacted 1001
  dying <- doomed
  evaluate (opaque held) >>= addressOf >>= evaluate >>= writeIORef early
  performMinorGC >> performMinorGC
  writeIORef dying []
  readIORef early >>= report "moved-away"
  eachMarker (\name m -> addressOf m >>= report name)
  raw <- rawMemory
  cell <- oddments 7
  hFlush stdout
  lookHere nullPtr
  performMajorGC
  eachMarker (\name _ -> putStrLn ("kept " ++ name))
  readIORef table >>= evaluate . isJust >>= use
  use (held, gate, flag, key, kept, raw, cell)
