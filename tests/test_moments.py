"""Moments in a recording, against what the program and its runtime report."""
import re
import shutil

import pytest

from harness import TESTPROGS, provenance, query, replay

COUNT = 20000


def items(document):
    return sum(row["objects"] for row in document["types"] if row["type"] == "Main.Item")


def failure(directory, moment, status=1):
    document = query("census", directory, "--at", moment, status=status)
    return document["error"]["code"], document["error"]["message"]


def line_of(source, text):
    lines = (TESTPROGS / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def collections(recording):
    """(live bytes, generation) for each, from +RTS -S. The last is the one at shutdown."""
    rows = re.findall(r"^ *\d+ +\d+ +(\d+) .*\(Gen: +(\d)\)", recording.stdout, re.MULTILINE)
    return [(int(live), int(generation)) for live, generation in rows]


@pytest.fixture(scope="module")
def steps(build, record):
    return record(build("Phases.hs"), "steps", COUNT, "+RTS", "-A64k", "-S/dev/stdout")


@pytest.fixture(scope="module")
def hits(build, record):
    return record(build("hits.c"))


@pytest.mark.parametrize("suffix, turn", [("", 1), (":1", 1), (":2", 2), (":3", 3)])
def test_a_break_is_where_the_program_says(steps, suffix, turn):
    reported = [int(count) for count in re.findall(r"^\d+$", steps.stdout, re.MULTILINE)]
    document = query("census", steps.directory, "--at", "break:look_here" + suffix)
    assert document["moment"] == "break:look_here" + suffix
    assert document["moment_details"]["collections"] == reported[turn - 1]
    assert items(document) == turn * COUNT


def test_a_haskell_line(steps):
    line = line_of("Phases.hs", "look x =")
    assert items(query("census", steps.directory, f"--at=break:Phases.hs:{line}")) == COUNT


@pytest.mark.parametrize("place, argument", [
    ("count", 100), ("count:5", 500), (f"hits.c:{line_of('hits.c', 'counted line')}", 100),
    (f"hits.c:{line_of('hits.c', 'counted line')}:4", 400), ("read", -1), ("read:3", -3),
    ("feclearexcept", 4), ("feclearexcept:2", 8)])
def test_places_in_the_program_and_its_libraries(hits, place, argument):
    assert f"$1 = {argument}\n" in replay(hits.directory, "print $edi", at="break:" + place).stdout


def test_each_major_collection_has_the_runtimes_live_bytes(steps):
    rows = collections(steps)
    majors = [(gc, live) for gc, (live, generation) in enumerate(rows[:-1], 1)
              if generation == 1 and live > 200000]
    assert majors
    for gc, live in majors:
        document = query("census", steps.directory, "--at", f"gc:{gc}")
        assert document["moment_details"]["gc"] == document["moment_details"]["collections"] == gc
        # The runtime counts whole pinned blocks. One collection more or less is 64k.
        assert abs(document["bytes"] - live) < 20000


def test_the_last_collection_is_the_runtimes_last(steps):
    total = len(collections(steps))
    assert query("census", steps.directory, "--at", f"gc:{total}")["moment"] == f"gc:{total}"
    code, message = failure(steps.directory, f"gc:{total + 1}")
    assert code == "no-such-moment" and f"has {total} collections" in message


def test_the_default_is_the_peak_and_never_the_shutdown(steps):
    document = query("census", steps.directory)
    assert document["moment"] == "peak" and items(document) == 3 * COUNT
    gc = document["moment_details"]["gc"]
    assert gc < len(collections(steps))
    assert provenance("census", steps.directory).stdout.endswith(f"Moment: peak (gc:{gc}).\n")


def test_old_garbage_does_not_make_a_peak(build, record):
    run = record(build("Phases.hs"), "fall", COUNT, "+RTS", "-O64m", "-S/dev/stdout")
    figures = [live for live, _ in collections(run)]
    document = query("census", run.directory, "--at", "peak")
    assert items(document) == COUNT
    assert figures[document["moment_details"]["gc"] - 1] < max(figures)


def test_the_peak_is_found_among_many_rivals(build, record):
    run = record(build("Phases.hs"), "waves", 30000, "+RTS", "-A256k")
    document = query("census", run.directory)
    assert items(document) == 36000 and not document["warnings"]


def test_growth_after_the_last_collection_is_pointed_out(build, record):
    directory = record(build("Phases.hs"), "late", COUNT).directory
    document = query("census", directory)
    assert (document["moment"], items(document)) == ("peak", 0)
    moment, = re.findall(r"--at (\S+)`", document["warnings"][0])
    assert items(query("census", directory, "--at", moment)) > 0.95 * COUNT
    assert not query("census", record(build("Phases.hs"), "late", 10).directory)["warnings"]


def test_with_no_collection_the_peak_is_the_exit(build, record):
    document = query("census", record(build("Phases.hs"), "short", 10).directory)
    assert document["moment"] == "exit" and document["moment_details"]["collections"] == 0


def test_exit_and_end(steps):
    document = query("census", steps.directory, "--at", "exit")
    assert document["moment_details"]["collections"] == len(collections(steps)) - 1
    document = query("census", steps.directory, "--at", "end", status=1)
    assert document["error"]["code"] == "heap-unavailable"
    assert "heap is gone" in document["warnings"][0]


def test_a_crash_has_an_end_but_no_exit(build, record):
    run = record(build("Phases.hs"), "crash", 1000, status=None)
    assert items(query("census", run.directory, "--at", "end")) == 1000
    document = query("census", run.directory)
    assert document["moment_details"]["cause"] == "SIGSEGV" and items(document) == 1000
    assert failure(run.directory, "exit")[0] == "no-such-moment"


@pytest.mark.parametrize("moment, code, words", [
    ("break:look_here:4", "no-such-moment", "only 3 times"),
    ("break:barf", "no-such-moment", "never reached"),
    ("break:no_such_thing", "no-such-moment", "nm"),
    ("break:RtsFlags", "no-such-moment", "is data"),
    ("break:Phases.hs:2", "no-such-moment", "No code"),
    ("break:memcpy", "unsupported", "indirect"),
    ("stop", "no-such-moment", "cut this run short"),
    ("break:", "usage", "break:SYMBOL"),
    ("break:Phases.hs", "usage", "FILE:LINE"),
    ("break:look_here:0", "usage", "from 1"),
    ("gc:0", "usage", "gc:1"),
    ("gc:-1", "usage", "gc:1"),
    ("noon", "usage", "peak")])
def test_a_moment_that_cannot_be_had(steps, moment, code, words):
    found, message = failure(steps.directory, moment, 2 if code == "usage" else 1)
    assert found == code and words in message


def test_a_program_with_no_runtime_has_no_peak(hits):
    assert failure(hits.directory, "peak")[0] == "no-runtime"


def test_objects_are_named_in_every_way(steps):
    def inspect(text, **options):
        return query("inspect", steps.directory, text, "--at", "break:look_here", **options)

    address = inspect("$rdi")["address"]
    start = int(address, 16)
    for text in (address, address.upper(), hex(start + 1), hex(start + 17), str(start), "$RDI"):
        assert inspect(text)["address"] == address
    first, second = inspect("Item@1"), inspect("Main.Item@2")
    assert first["type"] == "Main.Item" and int(first["address"], 16) < int(second["address"], 16)
    assert "Item@1" in inspect("Item", status=1)["error"]["message"]
    assert inspect("Itme", status=1)["error"]["code"] == "unknown-type"
    assert inspect("0x10", status=1)["error"]["code"] == "not-an-object"
    for text in ("Item@0", "$xmm0", "0x", "0x1ffffffffffffffff"):
        assert inspect(text, status=2)["error"]["code"] == "usage"


def test_a_recording_that_was_cut_short_says_so(steps, tmp_path):
    copy = shutil.copytree(steps.directory, tmp_path / "cut")
    log = copy / "log"
    log.write_bytes(log.read_bytes()[:-1])
    result = provenance("census", copy, "--at", "gc:1", status=None)
    assert "Warning: The recording stops before the program did." in result.stderr


def test_moments_with_parallel_collection(build, record):
    run = record(build("Phases.hs", "-threaded"), "steps", COUNT, "+RTS", "-T", "-N2")
    second = int(run.stdout.split()[1])
    assert items(query("census", run.directory, "--at", f"gc:{second}")) == 2 * COUNT
    assert items(query("census", run.directory, "--at", "break:look_here")) == COUNT
    assert items(query("census", run.directory)) == 3 * COUNT
