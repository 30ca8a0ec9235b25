-- Small slices of big buffers: eight bytes are kept of each, and so is all the rest.
module Main (main) where

import Control.Monad (replicateM)
import qualified Data.ByteString as B
import System.IO

{-# NOINLINE readKey #-}
readKey :: Handle -> IO B.ByteString
readKey handle = do
  page <- B.hGet handle 65536 -- leak
  return $! B.take 8 page

main :: IO ()
main = do
  keys <- withBinaryFile "/dev/zero" ReadMode (replicateM 200 . readKey)
  print (sum (map (B.count 0) keys))
