{-# LANGUAGE BangPatterns, MagicHash, UnboxedTuples #-}
-- Fills the old generation from one site, drops it all, and fills it again from another. It prints
-- how many of the second chain's links lie where one of the first did.
module Main (main) where

import Control.Concurrent
import Control.Monad
import Data.IORef
import qualified Data.IntSet as IntSet
import Foreign (nullPtr)
import GHC.Exts
import GHC.IO (IO (..))
import System.Mem

foreign import ccall safe "look_here" lookHere :: Ptr () -> IO ()

data Chain = Link !Int !Int !Int !Int !Int !Int !Chain | End

{-# NOINLINE first #-}
first :: Int -> Chain -> IO Chain
first !n !rest = return $! Link n 1 1 1 1 1 rest

{-# NOINLINE second #-}
second :: Int -> Chain -> IO Chain
second !n !rest = return $! Link n 2 2 2 2 2 rest

{-# NOINLINE addressOf #-}
addressOf :: a -> IO Int
addressOf x = IO (\s -> case anyToAddr# x s of (# s', a #) -> (# s', I# (addr2Int# a) #))

addresses :: IntSet.IntSet -> Chain -> IO IntSet.IntSet
addresses !seen End = return seen
addresses !seen link@(Link _ _ _ _ _ _ rest) = addressOf link >>= \a -> addresses (IntSet.insert a seen) rest

-- The threaded runtime sweeps while the program runs.
collect :: IO ()
collect = replicateM_ 4 (performMajorGC >> threadDelay 30000)

fill :: IORef Chain -> (Int -> Chain -> IO Chain) -> IO IntSet.IntSet
fill held make = do
  forM_ [1 .. 20000] $ \n -> readIORef held >>= make n >>= writeIORef held
  collect
  readIORef held >>= addresses IntSet.empty

main :: IO ()
main = do
  held <- newIORef End
  before <- fill held first
  writeIORef held End
  collect
  after <- fill held second
  print (IntSet.size (IntSet.intersection before after))
  lookHere nullPtr
  readIORef held >>= addresses IntSet.empty >>= print . IntSet.size
