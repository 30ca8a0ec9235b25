"""GDB's part in `provenance replay`: starting the server, and the commands that rr users expect."""
import contextlib
import os
import re
import shutil
import tempfile
from typing import Iterator, Optional

import gdb

from .tools import Failure, quietly, send_packet, thread_id

# Paths travel in the environment, where neither GDB nor the shell can misread them.
SERVE = ('exec "$PROVENANCE_PROGRAM" serve --workspace "$PROVENANCE_WORKSPACE" '
         '${PROVENANCE_MOMENT+--at "$PROVENANCE_MOMENT"} -- "$PROVENANCE_RECORDING"')
SETUP = [
    "set non-stop off",
    "set may-call-functions off",
    # Reaching a moment can take as long as the recorded run did.
    "set remotetimeout 1000000",
]
STEPS_BACK = ["reverse-stepi", "reverse-nexti", "reverse-step", "reverse-next", "reverse-finish"]

_connection: Optional[int] = None


def connection_number() -> Optional[int]:
    """Of GDB's connection to our own server. Asking a server would upset rr's."""
    return _connection


def _rr_command(name: str, *arguments: str) -> str:
    packet = ":".join([f"qRRCmd:{name}:-1", *(word.encode().hex() for word in arguments)])
    try:
        return bytes.fromhex(send_packet(packet).decode()).decode(errors="replace")
    except (Failure, gdb.error, ValueError) as error:
        raise gdb.GdbError(f"`{name}` needs the replay. {error}")


def _checkpoint_number(argument: str) -> str:
    if argument.strip() not in re.findall(r"^\d+", _rr_command("info checkpoints"), re.MULTILINE):
        raise gdb.GdbError(f"No checkpoint number {argument.strip() or 'given'}. "
                           "See `info checkpoints`.")
    return argument.strip()


def _checkpoint(argument: str) -> None:
    """Remember this moment, for `restart`."""
    if gdb.selected_thread() is None:
        raise gdb.GdbError("The program has ended. Start it again with `run`.")
    where = quietly("backtrace 1").splitlines()[0].removeprefix("#0").strip()
    gdb.write(_rr_command("checkpoint", where))


def _delete_checkpoint(argument: str) -> None:
    """Forget a checkpoint.\nUsage: delete checkpoint N"""
    gdb.write(_rr_command("delete checkpoint", _checkpoint_number(argument)))


def _info_checkpoints(argument: str) -> None:
    """List the checkpoints."""
    gdb.write(_rr_command("info checkpoints"))


def _when(argument: str) -> None:
    """Print the number of the recorded event that is under way. `run N` goes to its start."""
    gdb.write(_rr_command("when"))


def _restart(argument: str) -> None:
    """Return to a checkpoint.\nUsage: restart N"""
    number = _checkpoint_number(argument)
    try:
        gdb.execute(f"run c{number}")
    finally:
        quietly("set args")


COMMANDS = {"checkpoint": _checkpoint, "delete checkpoint": _delete_checkpoint,
            "info checkpoints": _info_checkpoints, "when": _when, "restart": _restart}


class ReplayCommand(gdb.Command):
    def __init__(self, name: str) -> None:
        self._action = COMMANDS[name]
        self.__doc__ = self._action.__doc__
        super().__init__(name, gdb.COMMAND_RUNNING, gdb.COMPLETE_NONE)

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        try:
            self._action(argument)
        except gdb.error as error:
            raise gdb.GdbError(str(error))


def name_thread_to_step() -> None:
    """GDB's packet for a step back names no thread, so the server would take the last to stop."""
    thread = gdb.selected_thread()
    if thread is not None and gdb.selected_inferior().connection_num == _connection:
        send_packet(f"Hc{thread_id(thread):x}")
        send_packet("Hc0")


def _define_commands() -> None:
    for name in COMMANDS:
        ReplayCommand(name)
    for command in STEPS_BACK:
        try:
            quietly(f"show user hook-{command}")
        except gdb.error:
            quietly(f"define hook-{command}\n"
                    "python __import__('provenance_gdb').replay.name_thread_to_step()\nend")


@contextlib.contextmanager
def _environment(**variables: str) -> Iterator[None]:
    old = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in old.items():
            del os.environ[name]
            if value is not None:
                os.environ[name] = value


def _start_server(workspace: str) -> None:
    """The server fills the workspace before it answers, and removes it when GDB hangs up."""
    for command in SETUP:
        quietly(command)
    quietly(f"set sysroot {workspace}/root")
    quietly(f"set solib-search-path {workspace}/flat")
    with _environment(SHELL="/bin/sh", PROVENANCE_WORKSPACE=workspace):
        gdb.execute(f"target extended-remote | {SERVE}")


def _give_up(workspace: Optional[str], error: BaseException) -> None:
    status, message = "1", f"Cannot start the replay: {str(error) or 'interrupted'}\n"
    if workspace:
        with contextlib.suppress(OSError), open(f"{workspace}/failure", errors="replace") as file:
            status, _, message = file.read().partition(" ")
        shutil.rmtree(workspace, ignore_errors=True)
    gdb.write(message, gdb.STDERR)
    quietly("set confirm off")
    gdb.execute(f"quit {status}")


def connect() -> None:
    """Opens the recording that cli/replay.c named in the environment, or ends GDB."""
    global _connection
    workspace = None
    try:
        workspace = tempfile.mkdtemp(prefix="provenance-")
        _start_server(workspace)
        _connection = gdb.selected_inferior().connection_num
        _define_commands()
    except (Exception, KeyboardInterrupt) as error:
        _give_up(workspace, error)
