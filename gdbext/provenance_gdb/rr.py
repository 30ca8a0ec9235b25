"""GDB's part in opening an rr trace for the `provenance` program."""
import os


def prepare() -> None:
    os.environ.pop("PROVENANCE_RR_TRACE")
