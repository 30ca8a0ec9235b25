"""Provenance inside GDB. The work is done in C, to which this package lends GDB's primitives."""
from . import abi, commands, errand, replay, rr

__all__ = ["commands", "errand", "install", "replay", "rr"]


def install(library_path: str) -> None:
    commands.define(abi.load(library_path))
