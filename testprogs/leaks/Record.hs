-- A lazy field that captures the previous version of its record, and so all of them.
module Main (main) where

import Control.Monad (forM_)
import Data.IORef

data Session = Session {visits :: !Int, greeting :: String}

{-# NOINLINE welcome #-}
welcome :: Session -> String
welcome old = take 5 (greeting old) ++ show (visits old)

{-# NOINLINE visit #-}
visit :: Session -> Session
visit old = Session (visits old + 1) (welcome old) -- leak

main :: IO ()
main = do
  session <- newIORef (Session 0 "hello")
  forM_ [1 .. 100000 :: Int] $ \_ -> modifyIORef' session visit
  readIORef session >>= putStrLn . greeting
