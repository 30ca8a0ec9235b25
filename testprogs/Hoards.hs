{-# LANGUAGE BangPatterns #-}
-- Usage: Hoards SHAPE COUNT. Builds one large structure, collects, and stops in look_here.
module Main (main) where

import Control.Concurrent.MVar
import Control.Exception (evaluate)
import Control.Monad
import qualified Data.ByteString as B
import Data.IORef
import Data.List (foldl')
import Foreign (Ptr, newStablePtr, nullPtr)
import System.Environment (getArgs)
import System.IO.Unsafe (unsafePerformIO)
import System.Mem (performMajorGC)

data Item = Item !Int
data Twins = Twins ![Item] ![Item]
data Ring = Ring {-# UNPACK #-} !(IORef Ring) {-# UNPACK #-} !(IORef Ring) | Open
data Slices = Slices !B.ByteString !B.ByteString

foreign import ccall safe "look_here" lookHere :: Ptr () -> IO ()

{-# NOINLINE hoard #-}
hoard :: IORef [Item]
hoard = unsafePerformIO (newIORef [])

{-# NOINLINE swapHoard #-}
swapHoard :: [Item] -> IO [Item]
swapHoard !new = readIORef hoard <* writeIORef hoard new

items :: Int -> [Item]
items count = foldl' (\rest i -> let !item = Item i in item : rest) [] [1 .. count]

stop :: IO ()
stop = performMajorGC >> lookHere nullPtr

holding :: a -> IO ()
holding !value = newStablePtr value >> stop

ring :: Int -> IO Ring
ring count = do
  let link before = Ring <$> newIORef before <*> newIORef Open >>= evaluate
      extend before _ = do
        next <- link before
        case before of Ring _ forward -> writeIORef forward next
                       Open -> return ()
        return next
  foldM extend Open [1 .. count]

-- Each frame holds an item of its own, and the list that they all share.
{-# NOINLINE descend #-}
descend :: MVar [Item] -> Int -> IO ()
descend _ 0 = stop
descend shared depth = do
  own <- newMVar $! Item depth
  descend shared (depth - 1)
  void (readMVar own >> readMVar shared)

main :: IO ()
main = do
  [shape, number] <- getArgs
  let count = read number
  case shape of
    "list" -> holding (items count)
    "twins" -> let list = items count in holding (Twins list (reverse list))
    "ring" -> ring count >>= holding
    "global" -> swapHoard (items count) >> stop >> swapHoard [] >>= print . length
    "stack" -> (newMVar $! items count) >>= (`descend` count)
    _ -> let buffer = B.replicate count 0 in holding (Slices (B.take 1 buffer) (B.drop 1 buffer))
