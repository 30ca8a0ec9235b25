-- Answers loopback clients through the I/O manager. Each line gets a running total, and a client
-- that stays silent is timed out. It prints its port, and ends when a client says "quit".
module Main (main) where

import Control.Concurrent
import Control.Concurrent.STM
import Control.Monad (forever, void)
import Network.Socket
import System.IO
import System.Timeout (timeout)

serve :: TVar Int -> TMVar () -> Handle -> IO ()
serve total done client = do
  request <- timeout 200000 (hGetLine client)
  case request of
    Nothing -> hPutStrLn client "too slow"
    Just "quit" -> atomically (putTMVar done ())
    Just "bye" -> return ()
    Just line -> do
      threadDelay 1000
      atomically (modifyTVar' total (+ read line))
      hPutStrLn client ("added " ++ line)
      serve total done client

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  listener <- socket AF_INET Stream defaultProtocol
  bind listener (SockAddrInet 0 (tupleToHostAddress (127, 0, 0, 1)))
  listen listener 16
  socketPort listener >>= print
  total <- newTVarIO 0
  done <- newEmptyTMVarIO
  void . forkIO . forever $ do
    (connection, _) <- accept listener
    client <- socketToHandle connection ReadWriteMode
    hSetBuffering client LineBuffering
    forkFinally (serve total done client) (const (hClose client))
  atomically (takeTMVar done)
  readTVarIO total >>= print
