-- A stream that GHC floats out of its function, to a CAF that keeps every element.
module Main (main) where

import Control.Monad (forM_)
import Data.List (foldl')
import System.Environment (getArgs)

data Ticket = Ticket !Int

{-# NOINLINE ticketsFrom #-}
ticketsFrom :: Int -> [Ticket]
ticketsFrom n = let t = Ticket n in t `seq` (t : ticketsFrom (n + 1)) -- built

{-# NOINLINE serve #-}
serve :: Int -> Int
serve n = foldl' (\total (Ticket t) -> total + t) 0 (take n (ticketsFrom 1)) -- leak

main :: IO ()
main = do
  extra <- length <$> getArgs
  forM_ [200000, 300000, 100000] $ \n -> print (serve (n + extra))
