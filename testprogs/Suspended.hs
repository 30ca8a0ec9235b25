-- Thunks and functions whose code is in another module than Main.
module Suspended (suspend) where

suspend :: Int -> IO (Int, Int -> Int)
suspend n = pure (total, scale)
  where
    total = length (show (n * n))
    scale m = m * n + length (show m)
{-# NOINLINE suspend #-}
