-- Lazy data that libraries build, at one place in the program, for a demand at another.
module Main (main) where

import Control.Exception (evaluate)
import Control.Monad (forM_)
import Data.IORef
import qualified Data.Map.Strict as Map
import System.Mem (performMinorGC)

{-# NOINLINE describe #-}
describe :: Int -> Maybe String
describe n = Just (show (fromIntegral n * 1.5 :: Double)) -- built

{-# NOINLINE enrol #-}
enrol :: IORef (Map.Map Int String) -> Int -> String -> IO ()
enrol table n name = modifyIORef' table (Map.insert n name) -- inserted

{-# NOINLINE measure #-}
measure :: String -> IO Int
measure name = evaluate (length name) >>= \size -> return $! size + 1 -- forced

main :: IO ()
main = do
  table <- newIORef Map.empty
  forM_ [1 .. 5000] $ \n -> mapM_ (enrol table n) (describe n) -- passed
  readIORef table >>= mapM_ measure
  performMinorGC
  readIORef table >>= print . Map.size . Map.filter (elem '7')
