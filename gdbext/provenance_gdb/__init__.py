"""Provenance inside GDB. The work is done in C, to which this package lends GDB's primitives."""
from . import abi, commands, replay

__all__ = ["commands", "install", "replay"]


def install(library_path: str) -> None:
    commands.define(abi.load(library_path))
