"""`stats`, against GHC.Stats and +RTS -S."""
import json
import re
import subprocess

import pytest

from harness import documents, gdb, provenance, query, replay

RUNS = {"plain": ((), ()), "compacting": ((), ("-c",)), "three": ((), ("-G3",)),
        "parallel": (("-threaded",), ("-N2",))}


def reported(output):
    keys = "collections", "allocated", "live", "heap", "compact"
    return dict(zip(keys, json.loads(re.search(r"\[[\d,]+\]", output)[0])))


def balanced(document):
    """Checks both identities, with nothing left over."""
    memory, difference = document["memory"], document["difference"]
    assert not document["partial"] and min(memory.values()) >= 0
    assert memory["unaccounted"] == difference["unaccounted"] == 0
    assert sum(memory.values()) == document["heap_bytes"]
    assert memory["live"] == document["live_bytes"]
    assert (document["live_bytes"] + sum(difference.values())
            == document["last_collection"]["live_bytes"])
    return document


def agrees(document, figures):
    assert balanced(document)["collections"] == figures["collections"]
    assert document["allocated_bytes"] == figures["allocated"]
    assert document["last_collection"]["live_bytes"] == figures["live"]
    assert document["heap_bytes"] == figures["heap"]


@pytest.fixture(scope="module")
def after_major(build, record):
    def stats(mode, run="plain"):
        flags, options = RUNS[run]
        recording = record(build("Memory.hs", *flags), mode, "+RTS", "-T", *options)
        figures = reported(recording.stdout)
        arguments = recording.directory, "--at", f"gc:{figures['collections']}"
        document = query("stats", *arguments)
        agrees(document, figures)
        return document, figures, arguments

    return stats


@pytest.mark.parametrize("run", RUNS)
@pytest.mark.parametrize("mode", ["items", "pinned", "large", "compact", "freed"])
def test_every_byte_of_the_runtimes_figure_is_accounted_for(after_major, mode, run):
    document, _, arguments = after_major(mode, run)
    assert document["live_bytes"] == query("census", *arguments)["bytes"]
    # Two threads of a parallel collection may each copy an object.
    assert document["difference"]["garbage"] == 0 or run == "parallel"


def test_pinned_blocks_held_by_a_few_bytes(after_major):
    document, _, arguments = after_major("pinned")
    pinned = document["pinned"]
    assert 1000 <= pinned["blocks"] <= pinned["objects"] < 1010
    assert document["memory"]["pinned"] == pinned["blocks"] * 4096 - pinned["live_bytes"]
    assert query("inspect", arguments[0], pinned["example"], *arguments[1:])["size"] <= 16 + 48
    text = provenance("stats", *arguments).stdout
    assert "pinned blocks" in text.splitlines()[0] and pinned["example"] in text


def test_slop_after_large_objects(after_major):
    assert 0 <= after_major("large")[0]["memory"]["slop"] - 1000 * (8192 - 4112) < 65536


def test_a_compact_region_is_kept_whole(after_major):
    document, figures, _ = after_major("compact")
    assert document["memory"]["compact"] == document["difference"]["compact"] > 50000 * 24
    assert 10 * 24 <= figures["compact"] - document["memory"]["compact"] < 1024


def test_free_and_returned_memory(after_major):
    document = after_major("freed")[0]
    assert document["returned_bytes"] > 0 and document["memory"]["free"] > 0
    assert document["memory"]["free"] + document["returned_bytes"] >= 8 * 3000000


@pytest.mark.parametrize("moment", ["gc:1", "break:Main.chain:12000", "peak", "exit"])
def test_the_history_is_the_runtimes_at_any_moment(build, record, moment):
    run = record(build("Memory.hs"), "items", "+RTS", "-A256k", "-S/dev/stdout")
    rows = re.findall(r"(\d+) +(\d+) +(\d+) +[\d.]+ .*\(Gen: +(\d)\)", run.stdout)
    document = balanced(query("stats", run.directory, "--at", moment))
    assert document["moment"] == moment and len(rows) > 5
    assert [tuple(row[key] for key in
                  ("gc", "allocated_bytes", "copied_bytes", "live_bytes", "generation"))
            for row in document["history"]] == [
        (gc, *map(int, row)) for gc, row in enumerate(rows, 1)]


def test_dropped_data_is_garbage(build, record):
    run = record(build("Memory.hs"), "items", "+RTS", "-T")
    assert query("stats", run.directory, "--at", "exit")["memory"]["garbage"] >= 100000 * 24
    shown = replay(run.directory, "print $pc", "provenance stats --json", "stepi", "reverse-stepi",
                   "print $pc", at="exit").stdout
    assert balanced(documents(shown)[0])["memory"]["garbage"] >= 100000 * 24
    assert len(set(re.findall(r"\$\d = (.*)", shown))) == 1


def test_a_process_a_core_and_gdb(build, tmp_path):
    # The runtime would otherwise reserve a terabyte, all of which gcore writes.
    command = ["prlimit", "--as=400000000", build("Memory.hs"), "pinned", "+RTS", "-T"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        figures = reported(run.stdout.readline())
        found = [query("stats", f"pid:{run.pid}")]
        found += documents(gdb("provenance stats --json", args=("-p", run.pid)).stdout)
        gdb(f"gcore {tmp_path}/core", args=("-p", run.pid))
    found.append(query("stats", tmp_path / "core"))
    assert len(found) == 3
    for document in found:
        agrees(document, figures)
        assert document["history"] is None


def test_only_a_process_can_be_watched(after_major):
    error = query("stats", *after_major("items")[2], "--watch", "1", status=2)["error"]
    assert "running process" in error["message"]
