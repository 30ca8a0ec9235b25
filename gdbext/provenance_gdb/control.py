"""Setting aside all that the user has set up in GDB, while a query runs the program."""
import contextlib
import os
import re
from typing import Iterator

import gdb

from .tools import Selection, quietly, setting

SETTINGS = {
    "language": "c",
    "exec-direction": "forward",
    "scheduler-locking": "replay",
    "suppress-cli-notifications": "on",
    "breakpoint always-inserted": "off",
    "breakpoint condition-evaluation": "auto",
}
HOOKS = ["hook-stop"] + [
    f"{hook}-{command}" for hook in ("hook", "hookpost")
    for command in ("continue", "stepi", "reverse-continue", "reverse-stepi")]
STOP_VARIABLES = ["_hit_bpnum", "_hit_locno"]
ENABLED_BREAKPOINT = re.compile(r"(\d+) .*? (?:keep|del|dis|dstp) +y\b")


@contextlib.contextmanager
def _hook_emptied(name: str) -> Iterator[None]:
    try:
        body = quietly(f"show user {name}").partition("\n")[2].strip("\n")
    except gdb.error:
        body = ""
    if not body:
        yield
        return
    quietly(f"define {name}\nend")
    try:
        yield
    finally:
        quietly(f"define {name}\n{body}\nend")


def _enabling_commands() -> dict[str, str]:
    """By number. Python cannot see a dprintf, nor what is left of an `enable count`."""
    commands = {}
    for entry in re.split(r"\n(?=\d+ )", quietly("info breakpoints")):
        if enabled := ENABLED_BREAKPOINT.match(entry):
            left = re.search(r"^\tdisable after (?:next|additional) (\d+) hits", entry, re.M)
            commands[enabled[1]] = f"enable count {left[1]}" if left else "enable"
    return commands


@contextlib.contextmanager
def _breakpoints_disabled() -> Iterator[None]:
    commands = _enabling_commands()
    for number in commands:
        quietly(f"disable {number}")
    try:
        yield
    finally:
        for number, command in commands.items():
            # This reads a watchpoint's value afresh, or says that it has gone out of scope.
            gdb.write(quietly(f"{command} {number}"), gdb.STDERR)


@contextlib.contextmanager
def _hardware_watchpoints() -> Iterator[None]:
    allowed = gdb.parameter("can-use-hw-watchpoints")
    quietly("set can-use-hw-watchpoints 1")
    try:
        yield
    finally:
        quietly(f"set can-use-hw-watchpoints {allowed}")


@contextlib.contextmanager
def terminal_muted() -> Iterator[None]:
    """At a terminal, GDB prints "Program stopped." past any capture. The TUI must go on drawing."""
    if "not active" not in _windows():
        yield
        return
    gdb.flush()
    with open(os.devnull, "wb") as nowhere, open(os.dup(1), "wb") as terminal:
        os.dup2(nowhere.fileno(), 1)
        try:
            yield
        finally:
            gdb.flush()
            os.dup2(terminal.fileno(), 1)


def _windows() -> str:
    try:
        return quietly("info win")
    except gdb.error:
        return "not active"


def update_libraries() -> None:
    """GDB unloads a library that the query goes back past, and misses its return."""
    quietly("sharedlibrary" if gdb.parameter("auto-solib-add") else "info sharedlibrary")


@contextlib.contextmanager
def _stop_variables_kept() -> Iterator[None]:
    values = {name: gdb.convenience_variable(name) for name in STOP_VARIABLES}
    try:
        yield
    finally:
        for name, value in values.items():
            gdb.set_convenience_variable(name, value)


class Control:
    """Taken when a query first runs the program, and given back when it ends."""

    def __init__(self) -> None:
        self._undo = contextlib.ExitStack()
        self._moved = False
        self.taken = False

    def take(self) -> None:
        if self.taken:
            return
        self.taken = True
        selection = Selection.current()
        # Undone in reverse: watchpoints come back in their own thread, under the user's settings.
        self._undo.enter_context(_stop_variables_kept())
        self._undo.enter_context(_breakpoints_disabled())
        self._undo.callback(self._reselect, selection)
        self._undo.enter_context(_hardware_watchpoints())
        for name, value in SETTINGS.items():
            self._undo.enter_context(setting(name, value))
        for name in HOOKS:
            self._undo.enter_context(_hook_emptied(name))

    def until_given_back(self, change: contextlib.AbstractContextManager[None]) -> None:
        self._undo.enter_context(change)

    def _reselect(self, selection: Selection) -> None:
        if gdb.selected_thread() is not None:
            update_libraries()
            if not self._moved:
                selection.restore()
            # The next `list` shows the selected frame, not the query's last stop.
            quietly("frame")

    def give_back(self, moved: bool) -> None:
        self._moved = moved
        self.taken = False
        self._undo.close()
