"""The heap wherever the program is stopped, and the programs whose heaps are refused."""
import shutil

import pytest

from harness import SOURCE, documents, gdb, provenance, query, run

ENTRIES = 50


def counts(census):
    assert not census["partial"], census["warnings"]
    return {row["type"]: row["objects"] for row in census["types"]}


@pytest.fixture(scope="module", params=[(), ("-threaded",)], ids=["plain", "threaded"])
def running(request, build):
    return build("Running.hs", *request.param)


def test_an_unsafe_call_keeps_what_only_its_caller_holds(running, record):
    directory = record(running, "1", "100000").directory
    for hit in [2, 90]:
        at = ("--at", f"break:look_here:{hit}")
        live = counts(query("census", directory, *at))
        assert (live["Main.Cell"], live["Main.Entry"]) == (hit * 1000 - 1, ENTRIES)
    [path] = query("retainers", directory, "Cell@1", *at)["paths"]
    assert path["root"]["kind"] in ("stack", "register")
    assert path["root"]["place"]["function"] == "Main.grow"
    assert any(step["conservative"] for step in path["steps"])
    [path] = query("retainers", directory, "Entry@1", *at)["paths"]
    assert (path["root"]["kind"], path["root"]["name"]) == ("global", "Main.entries")


def test_the_heap_is_right_at_every_instruction(running):
    steps = ["provenance census --json", "stepi"] * 300
    output = gdb("break look_here", "ignore 1 1", "run", "set scheduler-locking on", *steps,
                 args=["--args", running, "1", "5000", "+RTS", "-V0"]).stdout
    live = [counts(census) for census in documents(output)]
    assert len(live) == 300 and {each["Main.Entry"] for each in live} == {ENTRIES}
    cells = [each["Main.Cell"] for each in live]
    assert cells[0] == 1999 and cells[-1] > 2000
    assert {later - earlier for earlier, later in zip(cells, cells[1:])} == {0, 1}


def test_the_scheduler_and_a_signal_handler_hide_nothing(build):
    steps = ["provenance census --json", "stepi"] * 40
    output = gdb("break look_here", "run", "delete", "tbreak StgRun", "continue", *steps,
                 "tbreak look_here", "continue", "tbreak handle_tick", "signal SIGVTALRM",
                 "provenance census --json",
                 args=["--args", build("Running.hs"), "1", "100000", "+RTS", "-V1000"]).stdout
    *entering, interrupted = [counts(census)["Main.Cell"] for census in documents(output)]
    assert len(entering) == 40 and 999 < entering[0] <= min(entering)
    assert interrupted > entering[0] and interrupted % 1000 == 999


def test_a_damaged_heap_gives_a_partial_answer(build):
    """Overwrites a Cell's pointer with a wild one, and then with one to the Cell itself."""
    program = build("Running.hs")
    find = ("python import json; gdb.set_convenience_variable('cell', int(json.loads(gdb.execute("
            "'provenance inspect Cell@500 --json', to_string=True))['address'], 16))")
    output = gdb("break look_here", "run", find, "set *(long *)($cell + 8) = 0xdead0000",
                 "provenance census --json", "set *(long *)($cell + 8) = $cell + 1",
                 "provenance census --json", "provenance inspect $cell --json",
                 args=["--args", program, "1", "2000"]).stdout
    wild, looped, cell = documents(output)
    assert wild["partial"] and "0xdead0000" in wild["warnings"][0]
    assert counts(looped)["Main.Cell"] == 500
    assert cell["fields"][0]["address"] == cell["address"] and "..." in cell["preview"]


def test_other_threads_may_be_running_haskell(build):
    """Two workers spin, each with its chain in a register, while GDB looks from a third thread."""
    program = build("Running.hs", "-threaded")
    stops = ["provenance census --json", "continue"] * 5
    command = [program, "2", "5000", "spin", "+RTS", "-N3", "-A64m", "-I0", "-qm"]
    output = gdb("break look_here if $rdi == 0", "run", *stops, args=["--args", *command]).stdout
    live = [counts(census) for census in documents(output)]
    assert [(each["Main.Cell"], each["Main.Entry"]) for each in live] == [(10000, ENTRIES)] * 5


def test_a_collection_ends_with_the_collectors_own_figures(build, tmp_path):
    """With one generation and nothing pinned, the collector's live bytes are exact."""
    running = build("Running.hs")
    directory, log = tmp_path / "run", tmp_path / "gc.log"
    provenance("record", "-o", directory, "--", running, "1", "300000", "+RTS", "-G1", f"-S{log}")
    rows = [line.split() for line in log.read_text().splitlines() if "(Gen:" in line]
    for number in range(1, len(rows)):
        census = query("census", directory, "--at", f"gc:{number}")
        assert census["moment_details"]["collections"] == number
        assert counts(census)["Main.Entry"] == ENTRIES
        assert census["bytes"] == int(rows[number - 1][2])


def test_there_is_no_heap_before_during_and_after(running, record):
    directory = record(running, "1", "100000").directory
    for moment, words in [("break:main", "no heap yet"), ("break:initStorage", "no heap yet"),
                          ("break:stat_startGC", "--at gc:1"),
                          ("break:traverseWeakPtrList", "--at gc:1"),
                          ("break:resetNurseries:2", "--at gc:2"), ("end", "--at exit")]:
        error = query("census", directory, "--at", moment, status=1)["error"]
        assert error["code"] == "heap-unavailable" and words in error["message"], moment
    before = counts(query("census", directory, "--at", "break:GarbageCollect"))
    assert before["Main.Entry"] == ENTRIES
    assert "Main.Cell" not in counts(query("census", directory, "--at", "exit"))


@pytest.mark.parametrize("flags, options", [(("-debug",), ()), ((), ("-c",)), ((), ("-G3",))])
def test_other_builds_and_collectors_that_work(build, record, flags, options):
    directory = record(build("Running.hs", *flags), "1", "200000", "+RTS", *options).directory
    live = counts(query("census", directory, "--at", "break:look_here:190"))
    assert (live["Main.Cell"], live["Main.Entry"]) == (189999, ENTRIES)


def refusal(record, program, *args):
    return query("census", record(program, *args).directory, "--at", "end", status=1)["error"]


def test_what_cannot_be_read_is_refused_by_name(build, record, tmp_path):
    program = build("Running.hs")
    stripped, newer = tmp_path / "stripped", tmp_path / "newer"
    run("strip", "-o", stripped, program)
    shutil.copy(program, newer)
    newer.write_bytes(program.read_bytes().replace(b"\x009.0.2\0", b"\x009.9.9\0"))
    for other, words in [(stripped, "stripped"), (newer, "GHC 9.9.9"),
                         (build("Running.hs", "-dynamic"), "-dynamic")]:
        error = refusal(record, other, "1", "10")
        assert error["code"] == "unsupported" and words in error["message"]
    error = refusal(record, shutil.which("true"))
    assert error["code"] == "no-runtime" and "not a Haskell program" in error["message"]
    nonmoving = record(program, "1", "2000", "+RTS", "-xn").directory
    error = query("census", nonmoving, "--at", "break:look_here", status=1)["error"]
    assert error["code"] == "unsupported" and "nonmoving" in error["message"]


@pytest.mark.parametrize("flavour", [(), ("-DTHREADED_RTS",)])
def test_layouts_are_those_of_the_installed_headers(tmp_path, flavour):
    headers = run("ghc", "--print-libdir").stdout.strip() + "/include"
    run("gcc", *flavour, "-isystem", headers, "-I", SOURCE / "lib", "-o", tmp_path / "check",
        SOURCE / "tests/tools/ghc_layout.c", SOURCE / "lib/runtime/ghc/layout.c")
    assert run(tmp_path / "check").stdout == ""
