"""One query's trip into C, and the callbacks by which C uses GDB."""
import ctypes
import os
import time
from typing import Any, Callable, NamedTuple, Optional

import gdb

from . import abi, interrupt, target
from .control import update_libraries
from .timeline import Timeline
from .tools import Failure, is_remote, quietly, send_packet, write

# A quicker query shows no progress.
PATIENCE_SECONDS = 1.0


class Answer(NamedTuple):
    out: str
    err: str
    status: int
    moved: bool
    results: list[tuple[int, int]]  # numbers and addresses


class ProgressLine:
    def __init__(self, terminal: Optional[int]) -> None:
        self._terminal = terminal
        self._due = time.monotonic() + PATIENCE_SECONDS
        self._width = 0

    def _write(self, line: str) -> None:
        if self._terminal is not None:
            os.write(self._terminal, f"\r{line.ljust(self._width)}\r".encode())
        self._width = len(line)

    def show(self, activity: str, done: int, total: int) -> None:
        if time.monotonic() >= self._due:
            self._write(f"{activity}: {100 * done // total}%" if total else f"{activity}...")

    def clear(self) -> None:
        if self._width:
            self._write("")


class Bridge:
    """Lasts while GDB has the same program and files, so that C keeps its caches."""

    def __init__(self, library: ctypes.CDLL, debuggee: abi.Debuggee) -> None:
        self._library = library
        self._registers = abi.names(library.pv_bridge_register_name)
        self._timeline = Timeline()
        self._progress_line = ProgressLine(None)
        self._escaped: Optional[BaseException] = None
        self._lent = b""
        self._core = target.core_file()
        self._callbacks = abi.Debugger(*(kind(self._guarded(getattr(self, "_" + name)))
                                         for name, kind in abi.CALLBACKS.items()))
        self._handle = library.pv_bridge_create(self._callbacks, debuggee)
        if not self._handle:
            raise MemoryError()

    def close(self) -> None:
        self._library.pv_bridge_destroy(self._handle)

    def ask(self, words: list[str], changed: bool, terminal: Optional[int]) -> Answer:
        return self._call(terminal, self._library.pv_bridge_ask, *abi.argv(words), changed,
                          terminal is not None)

    def run_errand(self, errand: str, terminal: Optional[int]) -> Answer:
        return self._call(terminal, self._library.pv_bridge_run_errand, errand.encode())

    def _call(self, terminal: Optional[int], function: Callable[..., None],
              *arguments: Any) -> Answer:
        reply = abi.Reply()
        self._timeline = Timeline()
        self._progress_line = ProgressLine(terminal)
        # `record` lets GDB change what a core's memory seems to hold.
        self._library.pv_bridge_set_core(self._handle,
                                         None if gdb.current_recording() else self._core)
        with interrupt.deferred():
            try:
                function(self._handle, *arguments, reply)
            finally:
                self._progress_line.clear()
                self._timeline.control.give_back(reply.moved)
        escaped, self._escaped = self._escaped, None
        if escaped:
            raise escaped
        out, err = ((text or b"").decode(errors="replace") for text in (reply.out, reply.err))
        results = [(each.number, each.address) for each in reply.results[:reply.result_count]]
        return Answer(out, err, reply.status, reply.moved, results)

    def _guarded(self, callback: Callable[..., Optional[bool]]) -> Callable[..., bool]:
        """ctypes would print an exception and carry on as if the call had worked."""
        def guarded(*arguments: Any) -> bool:
            try:
                return callback(*arguments) is not False
            except Failure as failure:
                code, message = failure.code, str(failure)
            except gdb.error as error:
                code, message = "debugger", f"GDB failed: {error}"
            except BaseException as error:
                self._escaped = self._escaped or error
                code, message = "cancelled", "Cancelled."
            self._library.pv_bridge_fail(self._handle, code.encode(), os.fsencode(message))
            return False
        return guarded

    def _cancelled(self) -> bool:
        return interrupt.pending() or self._escaped is not None

    def _read(self, address: int, buffer: int, size: int) -> None:
        ctypes.memmove(buffer, target.read(address, size), size)

    def _list_threads(self) -> None:
        for thread, values in target.threads(self._registers):
            registers = (ctypes.c_uint64 * len(values))(*values)
            if not self._library.pv_bridge_add_thread(self._handle, thread, registers):
                raise MemoryError()

    def _list_images(self) -> None:
        if self._timeline.control.taken:
            update_libraries()
        for path, name, text, is_program in target.images():
            if not self._library.pv_bridge_add_image(self._handle, os.fsencode(path),
                                                     os.fsencode(name), text, is_program):
                raise MemoryError()

    def _evaluate(self, expression: bytes, value: Any) -> None:
        value[0] = target.evaluate(os.fsdecode(expression))

    def _progress(self, activity: bytes, done: int, total: int) -> bool:
        self._progress_line.show(activity.decode(), done, total)
        return not self._cancelled()

    def _notice(self, message: bytes) -> None:
        self._progress_line.clear()
        write(message.decode(errors="replace") + "\n", gdb.STDERR)
        gdb.flush(gdb.STDERR)

    def _exchange(self, packet: bytes, reply: Any) -> None:
        reply[0] = self._lent = send_packet(packet.decode())

    def _add_probe(self, kind: int, subject: bytes, condition: bytes) -> None:
        self._timeline.add_probe(abi.ProbeKind(kind), subject.decode(), condition.decode())

    def _clear_probes(self) -> None:
        self._timeline.clear_probes()

    def _is_at_end(self, at_end: Any) -> None:
        at_end[0] = is_remote() and "signal SIGKILL" in quietly("info program")

    def _resume(self, run: Any, stop: Any) -> None:
        if not (run[0].interruptible and self._cancelled()):
            stop[0].hits, stop[0].signal, output = self._timeline.resume(run[0])
            stop[0].output = self._lent = os.fsencode(output)
            self._progress_line.show("Running the program through GDB", 0, 0)
        stop[0].interrupted = self._cancelled()
