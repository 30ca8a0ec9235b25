-- Serves requests through an API that leaks, or through one that only needs a cache to warm up.
-- Usage: Service leaking|sound REQUESTS.
module Main (main) where

import Control.Monad (forM_)
import Data.IORef
import qualified Data.Map.Strict as Map
import System.Environment (getArgs)
import System.IO

main :: IO ()
main = do
  [mode, requests] <- getArgs
  cache <- newIORef Map.empty
  putStrLn "ready" >> hFlush stdout
  forM_ [1 .. read requests :: Int] $ \i -> do
    let key = if mode == "leaking" && i `mod` 20 == 0 then i else i `mod` 2000
    modifyIORef' cache (Map.insert key (length (show (i * i))))
  readIORef cache >>= print . Map.size
