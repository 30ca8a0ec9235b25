-- Strings, slices and numbers, in known amounts. Each mode builds its values, collects, and stops.
module Main (main) where

import Control.DeepSeq (NFData, force)
import Control.Exception (evaluate)
import Control.Monad (forM, forM_, void)
import qualified Data.ByteString.Char8 as B
import qualified Data.ByteString.Lazy.Char8 as L
import qualified Data.ByteString.Short as S
import qualified Data.ByteString.Unsafe as U
import Data.IORef
import qualified Data.Map.Strict as M
import qualified Data.Text as T
import qualified Data.Text.Lazy as TL
import Foreign.C.String (newCStringLen)
import Foreign.Ptr (nullPtr, Ptr)
import Foreign.StablePtr (newStablePtr)
import Numeric.Natural (Natural)
import System.Environment (getArgs)
import System.Mem (performMajorGC)

import Suspended (suspend)

foreign import ccall safe "look_here" lookHere :: Ptr () -> IO ()

data Shown a = Shown a
data Held a = Held a
data Entry = Entry String

keep :: a -> IO ()
keep = void . newStablePtr

stop :: IO ()
stop = performMajorGC >> lookHere nullPtr

-- A copy that the compiler cannot share with another.
fresh :: NFData b => (String -> b) -> String -> IO b
fresh make text = newIORef text >>= readIORef >>= evaluate . force . make . reverse . reverse
{-# NOINLINE fresh #-}

copies :: NFData b => Int -> (String -> b) -> String -> IO [b]
copies count make text = forM [1 .. count] (\_ -> fresh make text)

-- The test compares each preview with what this prints.
shown :: (NFData a, Show a) => a -> IO ()
shown value = evaluate (force value) >>= \v -> (keep $! Shown v) >> print (Shown' v)
{-# NOINLINE shown #-}

newtype Shown' a = Shown' a
instance Show a => Show (Shown' a) where
  show (Shown' v) = "Shown " ++ showsPrec 11 v ""

held :: a -> IO ()
held value = evaluate value >>= \v -> keep $! Held v
{-# NOINLINE held #-}

previews :: IO ()
previews = do
  mapM_ shown [0, -0.0, 0.1, 0.05, 1 / 3, 100, 1234567, 12345678, 1e300, 0 / 0, -1 / 0 :: Double]
  mapM_ shown [0.1, -2.5e-9 :: Float]
  mapM_ shown [-5, 2 ^ (64 :: Int), -(10 ^ (45 :: Int)), 2 ^ (256 :: Int) - 1 :: Integer]
  mapM_ shown [7, 10 ^ (30 :: Int) :: Natural]
  shown (Just (-3 :: Int), 'x')
  fresh T.pack "snow \9731 \128512\&1" >>= shown
  fresh B.pack "by\"te\200s" >>= shown
  fresh (S.toShort . B.pack) "short" >>= shown
  fresh (L.fromChunks . map B.pack . words) "in three chunks" >>= shown
  fresh (TL.fromChunks . map T.pack . words) "lazy text" >>= shown
  fresh id "escape\ESC[2J" >>= held
  fresh id "round" >>= \text -> let loop = text ++ loop in evaluate (loop !! 20) >> held loop
  fresh id (replicate 100000 'h') >>= held
  held (3 ^ (10000 :: Int) :: Integer)
  fresh (B.take 5 . B.drop 2 . B.pack) ("..slice" ++ replicate 99993 '.') >>= held
  fresh T.pack ("..piece" ++ replicate 993 '.') >>= held . T.takeWhile (/= '.') . T.drop 2
  newCStringLen "foreign" >>= U.unsafePackMallocCStringLen >>= held
  forM [1 .. 50] suspend >>= held
  stop

duplicates :: IO ()
duplicates = do
  copies 100 id "plain string" >>= held
  -- These have one tail between them, so each has only three cells of its own.
  suffix <- fresh id (replicate 50 't')
  copies 40 (++ suffix) "own" >>= held
  fresh id "one object" >>= evaluate . force . replicate 70 >>= held
  copies 30 B.pack (replicate 1000 'b') >>= held
  copies 20 T.pack "some text" >>= held
  -- Slices of a buffer that is needed anyway, and long values that differ only at the end.
  whole <- fresh B.pack (concat (replicate 10 "word "))
  held whole >> evaluate (force (B.words whole)) >>= held
  forM "xyz" (\end -> fresh B.pack (replicate 5000 'l' ++ [end])) >>= held
  stop

slices :: IO ()
slices = do
  forM [1 .. 20 :: Int] (\n -> fresh (B.take 10 . B.pack) (take 50000 (cycle (show n)))) >>= held
  stop

-- Until the next collection, an indirection stands wherever there was a thunk.
uncollected :: IO ()
uncollected = do
  performMajorGC
  texts <- forM [1 .. 5 :: Int] (\_ -> fresh id "lazy" >>= \text -> pure (map succ text))
  evaluate (force texts) >>= held
  lookHere nullPtr

growth :: IO ()
growth = do
  table <- newIORef M.empty
  early <- copies 10 T.pack "early" >>= newIORef
  keep table >> keep early
  forM_ [1 .. 3 :: Int] $ \step -> do
    forM_ [step * 1000 .. step * 1000 + 999] $ \key -> do
      entry <- fresh id ("\955" ++ show key)
      modifyIORef' table (M.insert key (Entry entry))
    stop
    writeIORef early []

main :: IO ()
main = getArgs >>= \args -> case args of
  ["previews"] -> previews
  ["duplicates"] -> duplicates
  ["slices"] -> slices
  ["uncollected"] -> uncollected
  _ -> growth
