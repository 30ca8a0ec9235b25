"""Runs the Scheme programs, compiled or interpreted, and reads what they say of themselves."""
import contextlib
import shutil
import subprocess

import pytest

from harness import TESTPROGS

# The default is half the CPU's cache, and a small program would never be collected.
SMALL_HEAP = "-:m1024"
both_ways = pytest.mark.parametrize("way", ["compiled", "interpreted"])
# What ##process-statistics has, in order. Two of its figures only measure its own cost.
FIGURES = """user_ns system_ns real_ns gc_user_ns gc_system_ns gc_real_ns collections
    allocated_bytes - - minor_faults major_faults last_gc_user_ns last_gc_system_ns last_gc_real_ns
    last_gc_heap_bytes last_gc_allocated_bytes last_gc_live_bytes last_gc_movable_bytes
    last_gc_unmovable_bytes""".split()


def command(build, name, way="compiled"):
    if way == "compiled":
        return [build(f"gambit/{name}.scm", "-track-scheme", beside=("gambit/probe.scm",)),
                SMALL_HEAP]
    if not shutil.which("gsi"):
        pytest.fail("gsi is not installed; scripts/check installs it")
    return ["gsi", SMALL_HEAP, TESTPROGS / "gambit" / f"{name}.scm"]


def said(output, name):
    """The other words of each line that starts with this one."""
    return [words[1:] for words in map(str.split, output.splitlines()) if words[:1] == [name]]


def figures(words):
    return {name: round(float(word) * (1e9 if name.endswith("_ns") else 1))
            for name, word in zip(FIGURES, words, strict=True) if name != "-"}


def moment(output, name):
    """The collection that the program reported by this name."""
    return f"gc:{figures(said(output, name)[-1])['collections']}"


def line_of(program, mark):
    """The number of the line that ends with this comment."""
    lines = (TESTPROGS / "gambit" / f"{program}.scm").read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if line.endswith(f" ; {mark}"))
    return number


def counts(census):
    return {row["type"]: row["objects"] for row in census["types"]}


def balanced(stats):
    """Checks that the heap's parts and the collector's live bytes add up, with nothing left."""
    assert not stats["partial"] and min(stats["memory"].values()) >= 0
    assert stats["memory"]["unaccounted"] == stats["difference"]["unaccounted"] == 0
    assert (stats["live_bytes"] + sum(stats["difference"].values())
            == stats["counters"]["last_gc_live_bytes"])
    return stats


@contextlib.contextmanager
def started(words, ready):
    """Gives the process, and its line that starts with `ready`."""
    process = subprocess.Popen([str(word) for word in words], stdin=subprocess.PIPE,
                               stdout=subprocess.PIPE, text=True)
    try:
        yield process, next(line for line in process.stdout if line.startswith(ready))
    finally:
        process.kill()
        process.communicate()
