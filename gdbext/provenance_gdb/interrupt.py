"""Ctrl-C during a query.

GDB would raise it anywhere, even half way through putting the session back, and takes a second one
as leave to drop the connection. So SIGINT stays blocked, and the query asks whether one is waiting.
"""
import contextlib
import signal
import threading
from typing import Iterator

import gdb

from .tools import quietly

POLL_SECONDS = 0.05


def pending() -> bool:
    return signal.SIGINT in signal.sigpending()


@contextlib.contextmanager
def deferred() -> Iterator[None]:
    """Any Ctrl-C in here is spent by the end."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [])
    try:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        yield
    finally:
        while signal.sigtimedwait([signal.SIGINT], 0):
            pass
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


@contextlib.contextmanager
def stopping_the_program() -> Iterator[None]:
    """Within `deferred`: while GDB waits for the program, a Ctrl-C interrupts it, once."""
    over = threading.Event()

    def interrupt() -> None:
        thread = gdb.selected_thread()
        if not over.is_set() and (thread is None or thread.is_running()):
            quietly("interrupt")

    def watch() -> None:
        while not over.wait(POLL_SECONDS):
            if pending():
                gdb.post_event(interrupt)
                return

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        over.set()
        watcher.join()
