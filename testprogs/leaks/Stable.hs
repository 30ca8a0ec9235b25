-- A StablePtr for each request, and none is ever freed.
module Main (main) where

import Control.Monad (forM_)
import Foreign.StablePtr

data Request = Request !Int !Int

{-# NOINLINE register #-}
register :: Int -> IO (StablePtr Request)
register n = newStablePtr $! Request n (n * n) -- leak

main :: IO ()
main = forM_ [1 .. 100000] register
