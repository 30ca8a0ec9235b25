"""Provenance over a real rr, wherever one can run a Haskell program backward.

$RR names another rr, with its flags, and $RR_GHC_FLAGS has more words for building its programs.
"""
import os
import re
import shlex
import shutil
import subprocess

import pytest

from harness import EXTENSION, PROGRAM, batch, documents, provenance, query, replay, run

RR = shlex.split(os.environ.get("RR", "rr"))
TRIAL_SECONDS = 60
AT = ["--at", "break:look_here"]
# With the timer off, both engines see the same collections.
ARGUMENTS = ["20000", "1231", "+RTS", "-V0"]


def in_rr(trace, *commands):
    """rr connects after all of GDB's commands, unless one of them is a prefix of `continue`."""
    return [*RR, "replay", str(trace), "--", "-x", str(EXTENSION), *batch(["", *commands])]


@pytest.fixture(scope="module")
def program(build):
    if not shutil.which(RR[0]):
        pytest.skip(f"{RR[0]} is not installed; $RR names another rr")
    return build("Modules.hs", *shlex.split(os.environ.get("RR_GHC_FLAGS", "")))


@pytest.fixture(scope="module")
def trace(program, tmp_path_factory):
    """The trial uses rr alone, so that a fault of ours cannot pass for a reason to skip."""
    folder = tmp_path_factory.mktemp("rr")
    options = dict(stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=TRIAL_SECONDS)
    try:
        result = subprocess.run([*RR, "record", "-o", folder / "trial", program, *ARGUMENTS],
                                **options)
        if not result.returncode:
            result = subprocess.run([*RR, "replay", folder / "trial", "--", *batch([
                "", "break look_here", "continue", "break GarbageCollect", "reverse-continue"])],
                **options)
    except subprocess.TimeoutExpired:
        pytest.skip(f"rr took over {TRIAL_SECONDS} s over a trial reverse-continue")
    if "Breakpoint 2, " not in result.stdout:
        pytest.skip(f"a trial reverse-continue under rr failed: {result.stderr.strip()[:200]}")
    provenance("record", "--engine", "rr", "-o", folder / "run", "--", program, *ARGUMENTS)
    return folder / "run"


@pytest.fixture(scope="module")
def ours(program, record):
    return record(program, *ARGUMENTS).directory


def story(answer):
    return (answer["type"], answer["allocation"]["function"], answer["allocation"]["line"],
            answer["blame"]["line"], [move["gc"] for move in answer["moves"]])


def test_queries_inside_rr_replay(trace, ours):
    result = run(*in_rr(
        trace, "break *look_here", "continue", "when", "provenance trace $rdi --json", "when",
        "find-retainer $rdi --json", "provenance census --json", "provenance dominators --json",
        "provenance goto $rdi --json", "provenance goto 1 --json", "info symbol $pc"))
    traced, retained, census, dominators, gone, refused = documents(result.stdout)
    assert traced["timeline"] == "gdb" and traced["moves"]
    assert story(traced) == story(query("trace", ours, "$rdi", *AT))
    before, after = (line for line in result.stdout.splitlines() if " event: " in line)
    assert before == after
    assert retained["paths"][0]["steps"][-2]["type"] == "Data.Map.Internal.Bin"
    assert {"type": "Main.Module", "objects": 20000}.items() <= next(
        row for row in census["types"] if row["type"] == "Main.Module").items()
    assert dominators["dominators"][0]["retained"] > 0.9 * census["bytes"]
    assert "error" not in gone and refused["error"]["code"] == "not-an-object"
    assert re.search(r"^Main_\w+ .*in section .text", result.stdout, re.MULTILINE)


def test_follow_inside_rr_replay(trace):
    traced = query("trace", trace, "$rdi", *AT)
    out = replay(trace, "provenance goto $rdi", "stepi 8",
                 f"provenance follow {traced['allocation']['address']} --json",
                 at="break:look_here").stdout
    assert documents(out)[0]["move"]["to"] == traced["moves"][0]["to"]


@pytest.mark.parametrize("moment", ["peak", "gc:5", "break:look_here", "exit"])
def test_a_trace_is_a_target(trace, ours, moment):
    theirs, expected = (query("census", target, "--at", moment) for target in (trace, ours))
    assert theirs["moment"] == moment
    assert theirs["moment_details"]["collections"] == expected["moment_details"]["collections"]
    assert [row["objects"] for row in theirs["types"] if row["type"] == "Main.Module"] == [
        row["objects"] for row in expected["types"] if row["type"] == "Main.Module"]


def test_what_needs_the_direct_timeline_says_so(trace):
    for words in ["sites"], ["trace", "$rdi", "--timeline", "direct"]:
        error = query(words[0], trace, *words[1:], *AT, status=1)["error"]
        assert error["code"] == "unsupported" and "without `--engine rr`" in error["message"]


def test_the_trace_is_private_and_the_status_is_the_programs(trace, tmp_path):
    assert trace.stat().st_mode & 0o777 == 0o700
    result = run(PROGRAM, "record", "--engine", "rr", "-o", tmp_path / "run", "--", "sh", "-c",
                 "echo hello; exit 7", status=7)
    assert result.stdout == "hello\n"
