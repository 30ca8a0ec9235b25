"""The heap wherever the program is stopped."""
import pytest

from harness import documents, gdb, ghc_since, provenance, query, run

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


@pytest.mark.parametrize("flags", [(), ("-O0", )], ids=["optimised", "unoptimised"])
def test_a_function_begins_with_its_arguments_and_nothing_stale(build, record, flags):
    directory = record(build("Dropped.hs", *flags), 40, 5000, "+RTS", "-A256k").directory
    for hit in 1, 2, 3, 9, 20, 40:
        for function, items in ("total", 5000), ("report", 0):
            census = query("census", directory, "--at", f"break:Main.{function}:{hit}")
            assert counts(census).get("Main.Item", 0) == items, (function, hit)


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
    handler, signal = ("generic_handler", "INT") if ghc_since(9, 2) else ("handle_tick", "VTALRM")
    output = gdb("break look_here", "run", "delete", "tbreak StgRun", "continue", *steps,
                 "tbreak look_here", "continue", f"tbreak {handler}", f"signal SIG{signal}",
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


def test_in_the_middle_of_a_collection_the_answer_is_partial(running, record):
    directory = record(running, "1", "100000", "+RTS", "-G1").directory
    cells = counts(query("census", directory, "--at", "gc:2"))["Main.Cell"]
    copier = "evacuate1" if "evacuate1" in run("nm", running).stdout else "evacuate"
    copies = [f"break:{copier}:{hit}" for hit in (1, 30, 300, 3000)]
    first = counts(query("census", directory, "--at", "gc:1"))["Main.Cell"]
    for moment in [*copies, "break:stat_startGC:2", "break:gcStableNameTable:2",
                   "break:resetNurseries:2"]:
        census = query("census", directory, "--at", moment)
        assert census["partial"] and "middle of a garbage collection" in census["warnings"][0]
        live = {row["type"]: row["objects"] for row in census["types"]}
        expected = cells if census["moment_details"]["collections"] else first
        assert (live["Main.Cell"], live["Main.Entry"]) == (expected, ENTRIES), moment
        [path] = query("retainers", directory, "Entry@1", "--at", moment)["paths"]
        assert path["root"]["name"] == "Main.entries"
    error = query("stats", directory, "--at", copies[0], status=1)["error"]
    assert error["code"] == "heap-unavailable" and "--at gc:1" in error["message"]


def test_a_heap_that_is_being_compacted_is_refused(running, record):
    directory = record(running, "1", "300000", "+RTS", "-c").directory
    error = query("census", directory, "--at", "break:compact:2", status=1)["error"]
    assert error["code"] == "heap-unavailable" and "compacting" in error["message"]


def test_there_is_no_heap_before_and_after(running, record):
    directory = record(running, "1", "100000").directory
    for moment, words in [("break:main", "no heap yet"), ("break:initStorage", "no heap yet"),
                          ("end", "--at exit")]:
        error = query("census", directory, "--at", moment, status=1)["error"]
        assert error["code"] == "heap-unavailable" and words in error["message"], moment
    before = counts(query("census", directory, "--at", "break:GarbageCollect"))
    assert before["Main.Entry"] == ENTRIES
    assert "Main.Cell" not in counts(query("census", directory, "--at", "exit"))
