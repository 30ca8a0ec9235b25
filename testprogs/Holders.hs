{-# LANGUAGE BangPatterns, MagicHash, UnboxedTuples #-}
-- Objects that are held in ways that a search for their address would miss ("hidden", "inbox"),
-- crowds of one type that are held in a few ways ("crowds"), and very long paths ("long").
-- Each mode stops in look_here. "hidden" then collects, and prints "kept NAME" for each survivor.
module Main (main) where

import Control.Concurrent
import Control.Exception
import Control.Monad
import Data.IORef
import qualified Data.IntMap.Strict as IntMap
import qualified Data.Map.Strict as Map
import qualified Data.Sequence as Seq
import Foreign hiding (new, void)
import Foreign.C
import GHC.Conc hiding (threadWaitRead)
import GHC.Exts hiding (Item)
import GHC.IO (IO (..))
import System.Environment
import System.IO
import System.IO.Unsafe
import System.Mem
import System.Mem.StableName
import System.Mem.Weak
import System.Posix.IO (createPipe)
import System.Posix.Types

data Item = Item !Int deriving (Eq, Ord, Show)

instance Exception Item

foreign import ccall safe "look_here" lookHere :: Ptr () -> IO ()
foreign import ccall unsafe "setKeepCAFs" keepCAFs :: IO ()
foreign import ccall "&retain_cafs" retainCAFs :: Ptr CInt
foreign import ccall unsafe "read" hogCapability :: Fd -> Ptr Int -> CSize -> IO CSsize
foreign import ccall unsafe "_exit" exitAtOnce :: CInt -> IO ()
foreign import ccall safe "read" blockInC :: Fd -> Ptr () -> CSize -> IO CSsize

-- The optimiser can see nothing through these.
{-# NOINLINE use #-}
use :: a -> IO ()
use x = IO (\s -> (# touch# x s, () #))

{-# NOINLINE opaque #-}
opaque :: a -> a
opaque x = x

{-# NOINLINE new #-}
new :: Int -> IO Item
new n = evaluate (Item n)

{-# NOINLINE report #-}
report :: String -> a -> IO ()
report name x = do
  address <- IO (\s -> case anyToAddr# x s of (# s', a #) -> (# s', I# (addr2Int# a) #))
  putStrLn (unwords ["at", name, show address])

-- Forks, and returns once the thread has blocked or finished.
settle :: IO a -> IO ThreadId
settle action = do
  thread <- forkIO (void action)
  let wait = threadStatus thread >>= \status -> when (status == ThreadRunning) (yield >> wait)
  thread <$ wait

{-# NOINLINE holding #-}
holding :: IO Item -> IO a -> IO ()
holding make wait = do
  item <- make
  _ <- wait
  use item

{-# NOINLINE behindCode #-}
behindCode :: IORef (Maybe Item)
behindCode = unsafePerformIO (newIORef Nothing)

-- Only this function's code refers to that CAF.
{-# NOINLINE peekBehindCode #-}
peekBehindCode :: () -> IO ()
peekBehindCode () = readIORef behindCode >>= use

{-# NOINLINE revertible #-}
revertible :: IORef (Maybe Item)
revertible = unsafePerformIO (newIORef Nothing)

{-# NOINLINE keptCAF #-}
keptCAF :: IORef (Maybe Item)
keptCAF = unsafePerformIO (newIORef Nothing)

{-# NOINLINE fillCAFs #-}
fillCAFs :: (String -> IO Item) -> IO ()
fillCAFs named = do
  named "srt" >>= writeIORef behindCode . Just
  item <- named "revertible-caf"
  poke retainCAFs 1
  writeIORef revertible (Just item)
  poke retainCAFs 0
  other <- named "kept-caf"
  keepCAFs
  writeIORef keptCAF (Just other)

-- An old IORef that dies after it is written stays on the mut list, and keeps its young value.
{-# NOINLINE behindMutList #-}
behindMutList :: IO Item -> IO ()
behindMutList make = do
  old <- newIORef Nothing
  performMajorGC >> performMajorGC
  make >>= writeIORef old . Just

-- Evaluates a thunk, and returns what it stood for.
{-# NOINLINE throughIndirection #-}
throughIndirection :: String -> IO Item -> IO (IORef Item, Item)
throughIndirection name make = do
  item <- make
  cell <- newIORef (opaque item)
  readIORef cell >>= report name
  (,) cell <$> (readIORef cell >>= evaluate)

hidden :: IO ()
hidden = do
  registry <- newIORef []
  let named name = do
        item <- new (length name)
        weak <- mkWeakPtr item Nothing
        item <$ modifyIORef registry ((name, weak) :)
      each act = readIORef registry >>= mapM_ (\(name, weak) -> deRefWeak weak >>= mapM_ (act name))
  (quiet, _) <- createPipe
  gate <- newEmptyMVar
  _ <- settle (holding (named "reader") (threadWaitRead quiet))
  _ <- settle (myThreadId >>= (`labelThread` "night shift") >> holding (named "labelled") (readMVar gate))
  alarm <- newEmptyMVar
  _ <- settle (holding (named "run-queue") (takeMVar alarm >> readMVar gate))
  behindMutList (named "mut-list")
  old <- named "nursery" >>= newIORef
  performMinorGC
  young <- readIORef old >>= \item -> evaluate (opaque (Just item))
  new 0 >>= writeIORef old
  name <- named "stable-name" >>= makeStableName
  fillCAFs named
  (cell, _) <- throughIndirection "live-indirection" (named "behind-indirection")
  (_, !value) <- throughIndirection "dead-indirection" (named "past-indirection")
  each report
  report "young" young
  hFlush stdout
  forkIO (return ()) >>= killThread
  putMVar alarm ()
  lookHere nullPtr
  performMajorGC
  each (\label _ -> putStrLn ("kept " ++ label))
  use (gate, young, name, cell, value, peekBehindCode)

-- Needs -threaded and +RTS -N2 -qm. Capability 1 is too busy to read its messages.
inbox :: IO ()
inbox = do
  (quiet, _) <- createPipe
  buffer <- malloc
  [held, thrown] <- items 2
  report "foreign-call" held
  report "thrown" thrown
  hFlush stdout
  _ <- settle (holding (return held) (blockInC quiet (castPtr (buffer :: Ptr Int)) 1))
  started <- newIORef False
  busy <- forkOn 1 $ handle (\(Item _) -> return ()) $ do
    writeIORef started True
    void (hogCapability quiet buffer 1)
  let wait = readIORef started >>= (`unless` (yield >> wait))
  wait
  thrower <- settle (throwTo busy thrown)
  lookHere nullPtr
  -- Its message is revoked, and then only the inbox has it.
  killThread thrower
  lookHere nullPtr
  -- An orderly exit would wait for capability 1.
  exitAtOnce 0

data Rose = Rose Item [Rose]

data Tree = Leaf Item | Fork !Tree !Tree

data Shelves = Shelves
  { byKey :: !(Map.Map Item Item)
  , byNumber :: !(IntMap.IntMap Item)
  , queue :: !(Seq.Seq Item)
  , list :: ![Item]
  , forest :: !Rose
  , tree :: !Tree
  , nested :: !(Map.Map Int [Item])
  , channel :: !(Chan Item)
  , texts :: ![String]
  }

items :: Int -> IO [Item]
items count = mapM new [1 .. count]

rose :: Int -> IO Rose
rose depth = do
  item <- new depth
  children <- replicateM (if depth == 0 then 0 else 3) (rose (depth - 1))
  return $! Rose item children

grow :: Int -> IO Tree
grow 1 = new 1 >>= evaluate . Leaf
grow count = liftM2 Fork (grow left) (grow (count - left)) >>= evaluate
  where left = count `div` 3 + 1

{-# NOINLINE global #-}
global :: IORef [Item]
global = unsafePerformIO (newIORef [])

{-# NOINLINE peekGlobal #-}
peekGlobal :: () -> IO ()
peekGlobal () = readIORef global >>= use

-- Each way of holding Items has a number of them that no other has.
crowds :: IO ()
crowds = do
  pairs <- liftM2 zip (items 5000) (items 5000)
  numbered <- zip [1 ..] <$> items 3000
  queued <- foldM (\q item -> return $! q Seq.|> item) Seq.empty =<< items 2500
  listed <- items 2000
  roses <- rose 6
  leaves <- grow 900
  lists <- zip [1 ..] <$> replicateM 80 (items 10)
  chan <- newChan
  items 700 >>= mapM_ (writeChan chan)
  ending <- evaluate (opaque (show (length listed)))
  let strings = [c : ending | c <- ['a' .. 'z']]
  _ <- evaluate (sum (map fromEnum (concat (opaque strings))))
  shelves <- evaluate $ opaque $ Shelves (Map.fromList pairs) (IntMap.fromList numbered)
    (foldr seq queued queued) listed roses leaves (Map.fromList lists) chan strings
  items 600 >>= mapM_ newStablePtr
  gate <- newEmptyMVar
  replicateM_ 500 (settle (holding (new 1) (readMVar gate)))
  items 400 >>= writeIORef global
  keys <- replicateM 300 (newIORef ())
  forM_ keys (\key -> new 1 >>= \item -> mkWeak key item Nothing)
  _ <- settle (foldr (\_ rest -> holding (new 1) rest) (readMVar gate) [1 .. 20000 :: Int])
  finished <- replicateM 200 (settle (return ()))
  performMajorGC
  lookHere nullPtr
  use (shelves, gate, keys, finished, peekGlobal)

data Chain = A !Chain | B !Chain | C !Chain | Landmark !Chain | Ref !(IORef Chain) | End Item

long :: IO ()
long = do
  end <- new 1 >>= evaluate . End
  let wrap rounds step start = foldM (\ !rest n -> step n rest >>= evaluate) start [1 .. rounds :: Int]
      shuffled n = return . case n * n `mod` 1000003 `mod` 3 of { 0 -> A; 1 -> B; _ -> C }
  inner <- wrap 50000 (\_ rest -> A . B . Ref <$> newIORef rest) end
  outer <- wrap 100000 shuffled (Landmark (Landmark inner))
  cells <- foldM (\ !rest _ -> return (filler : rest)) [outer] [1 .. 1000000 :: Int]
  performMajorGC
  lookHere nullPtr
  use cells
  where filler = End (Item 0)

main :: IO ()
main = getArgs >>= \[mode] -> case mode of
  "hidden" -> hidden
  "inbox" -> forkOn 0 inbox >> threadDelay 1000000000
  "crowds" -> crowds
  _ -> long
