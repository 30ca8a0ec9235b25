"""Runs the built product as a user would. PROVENANCE_BUILD names the build tree."""
import functools
import json
import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

SOURCE = Path(__file__).resolve().parent.parent
TESTPROGS = SOURCE / "testprogs"
BUILD = Path(os.environ.get("PROVENANCE_BUILD", SOURCE / "build")).resolve()
PROGRAM = BUILD / "provenance"
EXTENSION = BUILD / "gdbext" / "provenance.gdb"
OCAMLOPT = os.environ.get("OCAMLOPT", "ocamlopt")
RUBY = os.environ.get("RUBY", "/usr/bin/ruby")
TIMEOUT = int(os.environ.get("TEST_TIMEOUT", 240))


class Recording(NamedTuple):
    directory: Path
    stdout: str


def run(*command, status=0, **options):
    """Runs a command and checks its exit status, unless that is given as None."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                            errors="replace", timeout=TIMEOUT, **options)
    assert status in (None, result.returncode), result.stdout[-4000:] + result.stderr[-4000:]
    assert "Traceback" not in result.stdout + result.stderr, result.stdout + result.stderr
    return result


def provenance(*args, **options):
    return run(PROGRAM, *args, **options)


def query(*args, **options):
    """The JSON document of a query on the command line."""
    return json.loads(provenance(*args, "--json", **options).stdout)


def shell_queries(target, moment, *queries):
    """The JSON documents of several queries at one moment, which is sought only once."""
    lines = "".join(f"{each} --json\n" for each in queries)
    found = documents(provenance("shell", target, "--at", moment, input=lines).stdout)
    assert len(found) == len(queries)
    return found


def batch(commands):
    return ["-nx", "-q", "-batch", *(word for command in commands for word in ("-ex", command))]


def replay(directory, *commands, at=None, **options):
    """Runs GDB commands on a recording."""
    moment = ["--at", at] if at else []
    return provenance("replay", directory, *moment, "--", *batch(commands), **options)


def gdb(*commands, args=(), **options):
    """Runs GDB commands with the extension loaded; `args` name the program, core or process."""
    return run("gdb", "-x", EXTENSION, *batch(commands), *args, **options)


def documents(text):
    """The JSON documents among GDB's output."""
    found = []
    start = text.find("{")
    while start >= 0:
        try:
            document, end = json.JSONDecoder().raw_decode(text, start)
            if "schema" in document:
                found.append(document)
        except json.JSONDecodeError:
            end = start + 1
        start = text.find("{", end)
    return found


@functools.cache
def ghc_version():
    return run("ghc", "--numeric-version").stdout.strip()


def ghc_since(*series):
    return tuple(map(int, ghc_version().split("."))) >= series


def line_ranges():
    """After 9.0 it takes these flags to get the range of lines that a stretch of code is for."""
    return ["-g3"] if ghc_since(9, 2) else []


@functools.cache
def is_ocaml_5():
    return run(OCAMLOPT, "-version").stdout.startswith("5")


def current(name):
    """What the installed GHC's libraries call something that GHC 9.0's call `name`."""
    if ghc_since(9, 10):
        return re.sub(r"^GHC\.(?=Maybe|Conc|IO|Show|Weak|STRef|IORef)", "GHC.Internal.", name)
    return name.replace("GHC.Tuple.", "GHC.Tuple.Prim.") if ghc_since(9, 6) else name
