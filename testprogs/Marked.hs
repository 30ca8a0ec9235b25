{-# LANGUAGE BangPatterns, CPP, MagicHash, UnboxedTuples #-}
-- Builds objects at sites that it chooses at random, and prints each one's address with the function
-- that GHC says built it: by its cost-centre stack, or with -DIPE by its info table.
module Main (main) where

import Control.Exception (evaluate)
import Control.Monad
import Foreign
import GHC.Exts
import GHC.IO (IO (..))
import System.IO
import System.Mem
#ifdef IPE
import GHC.InfoProv
#else
import GHC.Stack.CCS
#endif

foreign import ccall safe "look_here" lookHere :: Ptr () -> IO ()

data Mark = Mark !Int | Unused

-- GHC would put a function's bare result down to its caller.
{-# NOINLINE through #-}
through :: a -> a
through = lazy

{-# NOINLINE one #-}
one :: Int -> Mark
one !n = through $! Mark n

{-# NOINLINE two #-}
two :: Int -> Mark
two !n = through $! Mark (n + 2)

{-# NOINLINE three #-}
three :: Int -> Mark
three !n = through $! Mark (n * 3)

maker :: Mark -> IO String
#ifdef IPE
maker mark = maybe "?" (\entry -> ipMod entry ++ "." ++ ipLabel entry) <$> whereFrom mark
#else
maker mark = takeWhile (/= ' ') . last <$> whoCreated mark
#endif

{-# NOINLINE addressOf #-}
addressOf :: a -> IO Int
addressOf x = IO (\s -> case anyToAddr# x s of (# s', a #) -> (# s', I# (addr2Int# a) #))

main :: IO ()
main = do
  dice <- withBinaryFile "/dev/urandom" ReadMode (replicateM 200 . fmap fromEnum . hGetChar)
  marks <- forM dice $ \n -> evaluate (([one, two, three] !! (n `mod` 3)) n)
  makers <- mapM maker marks
  performMajorGC >> performMajorGC
  addresses <- mapM addressOf marks
  lookHere nullPtr
  forM_ (zip3 addresses makers marks) $ \(a, name, mark) -> mark `seq` putStrLn (show a ++ " " ++ name)
