-- Functions of an imported module, for Calls.hs.
module Callees (handle, total, (</>), Shape (..), Colour (..), Drawn (..)) where

{-# NOINLINE handle #-}
handle :: Int -> IO ()
handle n = print (n + 1)

{-# NOINLINE total #-}
total :: Int -> [Int] -> Int
total n xs = if n > 100000 then length (show (n, reverse xs)) else n + length xs

{-# NOINLINE (</>) #-}
(</>) :: Int -> Int -> [Int]
a </> b = [a, b]

newtype Shape = Shape Int
newtype Colour = Colour Int

instance Show Shape where
  show (Shape n) = "shape " ++ show n

instance Show Colour where
  show (Colour n) = "colour " ++ show n

class Drawn a where
  draw :: a -> IO ()

instance Drawn Shape where
  {-# NOINLINE draw #-}
  draw (Shape n) = print n >> print (n + 1)
