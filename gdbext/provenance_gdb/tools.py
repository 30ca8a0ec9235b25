"""Small ways of using GDB that leave no mark on the user's session."""
import contextlib
import re
from typing import Callable, Iterator, Optional, NamedTuple

import gdb

REMOTE_DEBUG_LINE = re.compile(r"^.*\[remote\] .*\n", re.MULTILINE)


class Failure(Exception):
    """A cause and a next step for the user, with one of the error codes of the JSON output."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def any_bytes(get: Callable[[], Optional[str]]) -> str:
    """GDB fails to hand over a file name that is not UTF-8, but the error has it."""
    try:
        return get() or ""
    except UnicodeDecodeError as error:
        return error.object.decode(errors="surrogateescape")


def quietly(command: str) -> str:
    """Gives what the command would print. GDB answers its own questions with yes."""
    output = any_bytes(lambda: gdb.execute(command, to_string=True))
    if "[remote] " not in output:
        return output
    # Whoever turned on `set debug remote` wants to see a query's packets too.
    gdb.write("".join(REMOTE_DEBUG_LINE.findall(output)), gdb.STDLOG)
    return REMOTE_DEBUG_LINE.sub("", output)


def _showable(text: str) -> str:
    """GDB loses text that its character set cannot hold, as in the C locale."""
    if text.isascii() or "UTF-8" in quietly("show host-charset"):
        return text
    return text.encode("ascii", errors="backslashreplace").decode()


def write(text: str, stream: int = gdb.STDOUT) -> None:
    gdb.write(_showable(text), stream)


def gdb_error(message: str) -> gdb.GdbError:
    return gdb.GdbError(_showable(message))


@contextlib.contextmanager
def setting(name: str, value: str) -> Iterator[None]:
    """For a setting whose values are words, such as on and off."""
    old = gdb.parameter(name)
    old_word = old if isinstance(old, str) else "on" if old else "off"
    if old_word == value:
        yield
        return
    quietly(f"set {name} {value}")
    try:
        yield
    finally:
        quietly(f"set {name} {old_word}")


def thread_id(thread: gdb.InferiorThread) -> int:
    pid, lwp, tid = thread.ptid
    return lwp or tid or pid


def switch_to(wanted: int) -> None:
    for thread in gdb.selected_inferior().threads():
        if thread_id(thread) == wanted:
            thread.switch()
            return
    raise Failure("debugger", f"GDB knows no thread {wanted} at this moment. See `info threads`.")


class Selection(NamedTuple):
    thread: int
    frame: int

    @staticmethod
    def current() -> "Selection":
        return Selection(thread_id(gdb.selected_thread()), gdb.selected_frame().level())

    def restore(self) -> None:
        switch_to(self.thread)
        frame = gdb.newest_frame()
        for _ in range(self.frame):
            frame = frame.older() or frame
        frame.select()


def is_remote() -> bool:
    return bool(re.search(r"^\* +\d+ +(extended-)?remote ", quietly("info connections"), re.M))


def send_packet(packet: str) -> bytes:
    """For a reply in plain text. GDB 13 aborts on SIGTERM once Python has held its connection."""
    reply = re.search(r'^received: "(.*)"$', quietly(f"maintenance packet {packet}"), re.M)
    if not reply:
        raise Failure("debugger", "The replay sent no reply. Quit GDB, and start it again.")
    return reply[1].encode()
