-- A server that never forgets a session, beside a catalogue and a cache that stay one size.
-- Usage: ReportShop REQUESTS SECRET. It prints how many sessions it holds, and calls look_here.
module Main (main) where

import Control.DeepSeq (force)
import Control.Monad (forM_, when)
import Data.IORef
import qualified Data.Map.Strict as Map
import Foreign (Ptr, nullPtr)
import System.Environment (getArgs)
import System.IO.Unsafe (unsafePerformIO)
import System.Mem (performMajorGC)

foreign import ccall safe "look_here" lookHere :: Ptr () -> IO ()

data Session = Session !Int !String
data Product = Product !Int !String
data Page = Page !Int !String

{-# NOINLINE sessions #-}
sessions :: IORef (Map.Map Int Session)
sessions = unsafePerformIO (newIORef Map.empty)

{-# NOINLINE logIn #-}
logIn :: String -> Int -> IO ()
logIn token user = modifyIORef' sessions (Map.insert user (Session user token))

{-# NOINLINE stock #-}
stock :: IORef [Product] -> Int -> IO ()
stock catalogue n = let item = Product n (force (show n)) in item `seq` modifyIORef' catalogue (item :)

{-# NOINLINE render #-}
render :: IORef (Map.Map Int Page) -> Int -> IO ()
render cache n = modifyIORef' cache (Map.insert (n `mod` 1500) (Page n (force (show (n * n)))))

{-# NOINLINE serve #-}
serve :: IORef (Map.Map Int Page) -> String -> Int -> IO ()
serve cache token n = do
  when (even n) (logIn token n)
  render cache n

main :: IO ()
main = do
  [requests, secret] <- getArgs
  catalogue <- newIORef []
  cache <- newIORef Map.empty
  forM_ [1 .. 6000] (stock catalogue)
  forM_ [1 .. read requests] (serve cache (force secret))
  readIORef sessions >>= print . Map.size
  performMajorGC
  lookHere nullPtr
  logIn secret 0
  readIORef catalogue >>= print . length
  readIORef cache >>= print . Map.size
