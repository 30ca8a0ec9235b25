-- Functions of many kinds, each called a known number of times, for break: with source names.
module Main (main) where

import Control.Monad
import Data.IORef
import qualified Callees

data Items = Item !Int !Items | None

{-# NOINLINE handle #-}
handle :: IORef Items -> Int -> IO ()
handle items n = modifyIORef' items (Item n)

{-# NOINLINE step #-}
step :: Int -> [Int]
step n = if n == 0 then [] else n : step (n - 1)

{-# NOINLINE depth #-}
depth :: Int -> Int
depth n = if n == 0 then 0 else 1 + depth (n - 1)

{-# NOINLINE go #-}
go :: Int -> Int -> Int
go a n = if n == 0 then a else go (a + n) (n - 1)

double :: Int -> Int
double n = n * 2

size :: Int -> Items -> Int
size n None = n
size n (Item _ rest) = size (n + 1) rest

main :: IO ()
main = do
  items <- newIORef None
  forM_ [1 .. 3000] (handle items . double)
  mapM_ Callees.handle [1, 2]
  print (zipWith Callees.total [1, 2, 3] [[], [4], step 10])
  print (depth 5000, go 0 20, 1 Callees.</> 2, Callees.Shape 1, Callees.Colour 2)
  mapM_ (Callees.draw . Callees.Shape) [1, 2, 3]
  readIORef items >>= print . size 0
