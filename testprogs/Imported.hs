-- GHC finds this module as ./Imported.hs, and names its lines Imported.hs.
module Imported (Crate (..), pack) where

data Crate = Crate !Int | Empty

{-# NOINLINE pack #-}
pack :: Int -> IO [Crate]
pack n = let crate = Crate n in crate `seq` return [crate]
