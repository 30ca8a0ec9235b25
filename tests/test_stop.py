"""The default moment shows the leak, however the run ends. The programs have no hooks."""
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import PROGRAM, TIMEOUT, documents, provenance, query, replay

COUNT = 20000
FLAVOURS = {"plain": ((), ()), "threaded": (("-threaded",), ("-N2",))}


def items(document):
    assert not document["partial"]
    return sum(row["objects"] for row in document["types"] if row["type"] == "Main.Item")


def stopped_by(document):
    return document["moment"], document["moment_details"]["cause"]


@pytest.fixture
def signalled(build, tmp_path):
    """Records Endings, and signals it when it is ready."""
    def record_until(mode, number, flavour="plain"):
        flags, options = FLAVOURS[flavour]
        command = [PROGRAM, "record", "-o", tmp_path / "run", "--", build("Endings.hs", *flags),
                   mode, str(COUNT), "+RTS", *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as recorder:
            assert recorder.stdout.readline() == "ready\n"
            children = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text()
            program, = (pid for pid in children.split()
                        if Path(f"/proc/{pid}/comm").read_text() == "Endings\n")
            os.kill(int(program), number)
            recorder.communicate(timeout=TIMEOUT)
        return tmp_path / "run"

    return record_until


@pytest.mark.parametrize("flavour", FLAVOURS)
@pytest.mark.parametrize("mode, name", [
    ("idle", "SIGINT"), ("collecting", "SIGINT"), ("graceful", "SIGINT"), ("idle", "SIGTERM"),
    ("collecting", "SIGKILL")])
def test_a_signal_stops_the_run_with_its_data_whole(signalled, mode, name, flavour):
    document = query("census", signalled(mode, signal.Signals[name], flavour))
    assert stopped_by(document) == ("stop", name) and items(document) == COUNT


def test_ctrl_c_counts_however_long_the_cleanup(signalled):
    directory = signalled("slow", signal.SIGINT)
    assert items(query("census", directory)) == COUNT
    assert items(query("census", directory, "--at", "exit")) == 0
    assert "Moment: stop (SIGINT), after" in provenance("census", directory).stdout
    in_gdb, = documents(replay(directory, "provenance census --json", at="stop").stdout)
    assert items(in_gdb) == COUNT


def test_a_signal_that_is_survived_is_no_stop(signalled):
    directory = signalled("survive", signal.SIGINT)
    document = query("census", directory)
    assert stopped_by(document) == ("peak", None) and items(document) > 90 * COUNT
    error = query("census", directory, "--at", "stop", status=1)["error"]
    assert error["code"] == "no-such-moment" and "caught the SIGINT" in error["message"]


@pytest.mark.parametrize("mode, status, flavour", [
    ("heap", 251, "plain"), ("heap", 251, "threaded"), ("heap-caught", 0, "plain")])
def test_heap_overflow(build, record, mode, status, flavour):
    flags, options = FLAVOURS[flavour]
    run = record(build("Endings.hs", *flags), mode, COUNT, "+RTS", "-M8m", "-S/dev/stdout",
                 *options, status=status)
    document = query("census", run.directory)
    assert stopped_by(document) == ("stop", "heap overflow")
    figures = [int(live) for live in re.findall(r"(?m)^ *\d+ +\d+ +(\d+) .*Gen:", run.stdout)]
    last = figures[document["moment_details"]["collections"] - 1]
    assert last > 4 << 20 and 0 <= last - 24 * items(document) < 200000


@pytest.mark.parametrize("mode, option, status, cause", [
    ("huge", "-M8m", 251, "heap overflow"), ("stack", "-K2m", 2, "stack overflow")])
def test_other_overflows(build, record, mode, option, status, cause):
    run = record(build("Endings.hs"), mode, COUNT, "+RTS", option, status=status)
    document = query("census", run.directory)
    assert stopped_by(document) == ("stop", cause) and items(document) == COUNT
    if mode == "stack":
        assert document["types"][0]["type"] == "STACK" and document["types"][0]["bytes"] > 2e6


def test_a_run_with_only_minor_collections(build, record):
    run = record(build("Endings.hs"), "short", COUNT, "+RTS", "-A384k", "-S/dev/stdout")
    assert re.findall(r"Gen: +(\d)\)", run.stdout) == ["0", "1"]
    document = query("census", run.directory)
    assert document["moment"] == "peak" and items(document) > COUNT - (384 << 10) // 24


def test_a_run_with_no_collection(build, record):
    directory = record(build("Endings.hs"), "short", COUNT).directory
    document = query("census", directory)
    assert document["moment_details"]["collections"] == 0 and items(document) > 0.95 * COUNT
    assert "no collection" in document["warnings"][0]
    assert query("census", directory, "--at", document["moment"])["types"] == document["types"]
    assert query("census", directory, "--at", "peak")["moment"] == "exit"
