"""Doing what the `provenance` program started GDB for. cli/gdb.c is the other side."""
import os

import gdb

from . import commands
from .tools import quietly


def run(stay: bool) -> None:
    """Hands back the reply, and ends GDB unless it is to stay and all went well."""
    errand = os.environ.pop("PROVENANCE_ERRAND")
    progress = os.environ.pop("PROVENANCE_PROGRESS_FD", None)
    status = 1
    with open(int(os.environ.pop("PROVENANCE_REPLY_FD")), "wb") as replies:
        try:
            # With no target, GDB has said why, and the lack of a reply has that passed on.
            if gdb.selected_thread() is not None:
                answer = commands.run_errand(errand, int(progress) if progress else None)
                replies.write(f"{answer.status}\0{answer.out}\0{answer.err}\0".encode())
                status = answer.status
        except gdb.GdbError as error:
            gdb.write(f"{error}\n", gdb.STDERR)
        except KeyboardInterrupt:
            replies.write(b"1\0\0Cancelled.\n\0")
    if stay and not status:
        gdb.execute("frame")
    else:
        quietly("set confirm off")
        gdb.execute(f"quit {status}")
