"""GDB's breakpoints, watchpoints and execution commands, for lib/bridge/timeline.c to drive."""
import contextlib
import re
import signal
from typing import Iterator, NamedTuple, Optional

import gdb

from . import abi, interrupt
from .control import Control, terminal_muted
from .tools import Failure, quietly, switch_to

# Linux's numbers, by GDB's names.
SIGNALS = {member.name: int(member) for member in signal.Signals if member < 32} | {
    f"SIG{number}": number for number in range(32, 65)}
# GDB needs the first two for itself, and a replay ends with the third.
ALWAYS_STOP = ("SIGTRAP", "SIGINT", "SIGKILL")
UNKNOWN_SIGNAL = 65
SIGNAL_ROW = re.compile(r"^(\w+)\s+(Yes|No)\s+(Yes|No)\s+(Yes|No)\s", re.MULTILINE)


class Stop(NamedTuple):
    hits: int
    signal: int
    output: str


def _signal_handling() -> dict[str, str]:
    """The words that `handle` takes, for each signal."""
    return {
        name: " ".join(word if state == "Yes" else "no" + word
                       for word, state in zip(("stop", "print", "pass"), states))
        for name, *states in SIGNAL_ROW.findall(quietly("info signals"))
        if name in SIGNALS and name not in ALWAYS_STOP}


def _handle(wanted: dict[str, str]) -> None:
    changes = [(name, wanted[name]) for name, words in _signal_handling().items()
               if words != wanted[name]]
    for words in {words for _, words in changes}:
        quietly(f"handle {' '.join(name for name, its in changes if its == words)} {words}")


class Timeline:
    """For one query."""

    def __init__(self) -> None:
        self.control = Control()
        self._probes: list[gdb.Breakpoint] = []
        self._signals: Optional[int] = None

    def add_probe(self, kind: abi.ProbeKind, subject: str, condition: str) -> None:
        self.control.take()
        # Internal, so that it uses up none of the user's numbers.
        if kind == abi.ProbeKind.CODE:
            probe = gdb.Breakpoint(subject, internal=True)
        else:
            access = gdb.WP_WRITE if kind == abi.ProbeKind.CHANGE else gdb.WP_ACCESS
            probe = gdb.Breakpoint(subject, gdb.BP_WATCHPOINT, access, internal=True)
        self._probes.append(probe)
        probe.silent = True
        if condition:
            probe.condition = condition

    def clear_probes(self) -> None:
        while self._probes:
            probe = self._probes.pop()
            if probe.is_valid():
                probe.delete()

    @contextlib.contextmanager
    def _signal_handling_kept(self) -> Iterator[None]:
        users = _signal_handling()
        try:
            yield
        finally:
            _handle(users)

    def _stop_only_for(self, signals: int) -> None:
        if self._signals is None:
            self.control.until_given_back(self._signal_handling_kept())
        if self._signals != signals:
            self._signals = signals
            _handle({name: "stop print pass" if signals >> number - 1 & 1 else "nostop noprint pass"
                     for name, number in SIGNALS.items()})

    def resume(self, run: abi.Run) -> Stop:
        self.control.take()
        if run.step_thread:
            switch_to(run.step_thread)
        command = "stepi" if run.step_thread else "continue"
        if run.backward:
            command = "reverse-" + command
        counts = [probe.hit_count for probe in self._probes]
        stops: list[object] = []
        with contextlib.ExitStack() as stack:
            if run.interruptible:
                self._stop_only_for(run.signals)
                stack.enter_context(interrupt.stopping_the_program())
            listener = stops.append
            gdb.events.stop.connect(listener)
            stack.callback(gdb.events.stop.disconnect, listener)
            stack.enter_context(terminal_muted())
            output = quietly(command)
        if not stops or gdb.selected_thread() is None:
            raise Failure("debugger", f"The replay ended under `{command}`. Start it again with "
                          f"`run`. GDB said: {output.strip()}")
        hits = sum(1 << index for index, probe in enumerate(self._probes)
                   if probe.hit_count != counts[index])
        name = getattr(stops[-1], "stop_signal", None)
        return Stop(hits, SIGNALS.get(name, UNKNOWN_SIGNAL) if name else 0, output)
