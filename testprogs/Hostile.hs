{-# LANGUAGE MagicHash, UnboxedTuples #-}
-- Holds its argument in a constructor. A test overwrites each PLACEHOLDER in the executable.
module Main (main) where

import Control.Exception (evaluate)
import GHC.Exts
import GHC.IO (IO (..), unIO)
import System.Environment (getArgs)

foreign import ccall safe "look_here" lookHere :: Ptr () -> IO ()

data Held = PLACEHOLDER String | Absent

{-# NOINLINE hand #-}
hand :: a -> IO ()
hand x = IO (\s -> case anyToAddr# x s of (# s', a #) -> unIO (lookHere (Ptr a)) s')

{-# LINE 1 "PLACEHOLDER.hs" #-}
{-# NOINLINE makePLACEHOLDER #-}
makePLACEHOLDER :: [String] -> Held
makePLACEHOLDER [text] = length text `seq` PLACEHOLDER text
makePLACEHOLDER _ = Absent

main :: IO ()
main = do
  held <- getArgs >>= evaluate . makePLACEHOLDER
  hand held
  case held of
    PLACEHOLDER text -> print (length text)
    Absent -> return ()
