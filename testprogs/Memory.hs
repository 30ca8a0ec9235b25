-- Memory of each kind that `stats` tells apart. Usage: Memory MODE, with +RTS -T. After a major
-- collection it prints the runtime's figures, and waits for a line or the end of its input.
module Main (main) where

import Control.Exception (evaluate)
import Control.Monad
import Data.IORef
import Foreign hiding (void)
import GHC.Compact
import GHC.Stats
import System.Environment (getArgs)
import System.IO
import System.Mem

data Items = Item !Int !Items | None

{-# NOINLINE chain #-}
chain :: Int -> Items -> Items
chain 0 rest = rest
chain n rest = chain (n - 1) $! Item n rest

buffers :: Int -> Int -> IO [ForeignPtr Word8]
buffers count size = replicateM count (mallocForeignPtrBytes size)

{-# NOINLINE report #-}
report :: IO ()
report = do
  performMajorGC
  stats <- getRTSStats
  let last' = gc stats
  print [ fromIntegral (gcs stats), allocated_bytes stats, gcdetails_live_bytes last'
        , gcdetails_mem_in_use_bytes last', gcdetails_compact_bytes last' ]
  hFlush stdout
  void isEOF

holding :: a -> IO ()
holding value = do
  pointer <- evaluate value >>= newStablePtr
  report
  freeStablePtr pointer

main :: IO ()
main = do
  [mode] <- getArgs
  case mode of
    -- One small buffer in each hundred is kept, and so is the block around it.
    "pinned" -> replicateM 1000 (buffers 100 48 >>= evaluate . head) >>= holding
    -- Each is a little more than one block.
    "large" -> buffers 1000 4096 >>= holding
    "compact" -> do
      region <- compact (chain 50000 None)
      compactAdd region (chain 10 None) >>= holding
    -- A big heap dies, in part beneath what is still live.
    "freed" -> do
      big <- buffers 8 3000000 >>= newIORef
      kept <- buffers 1 3000000
      performMajorGC
      readIORef big >>= mapM_ touchForeignPtr
      holding kept
    _ -> holding (chain 100000 None)
