-- Its argument labels its thread, and fills a list. A test overwrites each placeholder in the
-- executable: those of a constructor, a function and a source file.
module Main (main) where

import Control.Concurrent (myThreadId)
import Control.Exception (evaluate)
import Foreign (Ptr, nullPtr)
import GHC.Conc (labelThread)
import GHC.IO.Encoding (char8, setFileSystemEncoding)
import System.Environment (getArgs)

foreign import ccall safe "look_here" lookHere :: Ptr () -> IO ()

data Held = PLACEHOLDER !String !Held | End

main :: IO ()
main = do
  setFileSystemEncoding char8
  [text] <- getArgs
  myThreadId >>= (`labelThread` text)
  held <- evaluate (makePLACEHOLDER text 20000 End)
  lookHere nullPtr
  print (size held)

size :: Held -> Int
size End = 0
size (PLACEHOLDER text rest) = length text + size rest

{-# LINE 1 "PLACEHOLDER.hs" #-}
{-# NOINLINE makePLACEHOLDER #-}
makePLACEHOLDER :: String -> Int -> Held -> Held
makePLACEHOLDER _ 0 held = held
makePLACEHOLDER text n held = makePLACEHOLDER text (n - 1) $! PLACEHOLDER text held
