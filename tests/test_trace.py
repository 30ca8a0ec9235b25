"""`trace`, on both timelines, against what the programs report about themselves."""
import re

import pytest

import origins
from harness import documents, ghc_since, provenance, query, replay
from origins import build_origins, check_site, check_trace


@pytest.fixture(params=origins.FLAVOURS)
def run_case(request, build, record):
    program = build_origins(build, *origins.FLAVOURS[request.param])
    return lambda *args: record(program, *args)


def trace_both(recording, visit=1, subject="$rdi"):
    """The command line's answer, once GDB has given the same on each timeline."""
    at = f"break:look_here:{visit}"
    answer = query("trace", recording.directory, subject, "--at", at)
    in_gdb = documents(replay(recording.directory, f"provenance trace {subject} --json",
                              f"provenance trace {subject} --timeline gdb --json", at=at).stdout)
    assert [d["timeline"] for d in (answer, *in_gdb)] == ["direct", "direct", "gdb"]
    for other in in_gdb:
        for key in ("address", "type", "allocation", "blame", "forced_by", "moves"):
            assert other[key] == answer[key], other["timeline"]
    return answer


def test_an_object_that_has_never_moved(run_case):
    recording = run_case("fresh")
    answer = trace_both(recording)
    check_trace(answer, recording)
    assert (answer["type"], answer["moves"]) == ("Main.Thing", [])
    # A later GHC calls it through a wrapper, to which it gives neither a name nor a line.
    caller = answer["allocation"]["stack"][2 if ghc_since(9, 6) else 1]
    assert (caller["function"], caller["line"]) == ("Main.make", origins.SITE_LINES["make"])


def test_an_address_reused_by_the_same_constructor_from_another_site(run_case):
    recording = run_case("reused")
    before, after = re.search(r"spots (\w+) (\w+)", recording.stdout).groups()
    assert before == after
    check_site(trace_both(recording), origins.site(recording))


def test_an_object_that_has_moved_100_times(run_case):
    recording = run_case("travelled")
    answer = trace_both(recording)
    check_trace(answer, recording)
    assert len(answer["moves"]) == 100
    assert {move["kept_by"].get("type") for move in answer["moves"]} <= {"Main.Box", "STACK"}


def test_an_ioref_written_many_times(run_case):
    recording = run_case("ref")
    answer = trace_both(recording)
    check_trace(answer, recording)
    assert answer["type"].startswith("MUT_VAR") and len(answer["moves"]) >= 4


def test_a_thunk_before_and_after_evaluation(run_case):
    recording = run_case("thunk")
    before, after, value = (trace_both(recording, visit) for visit in (1, 2, 3))
    check_trace(before, recording)
    assert before["indirectee"] is None and len(before["moves"]) == 2
    assert (after["allocation"], after["moves"]) == (before["allocation"], before["moves"])
    check_site(value, "slow")
    assert value["allocation"]["address"] == after["indirectee"]


@pytest.mark.parametrize("case, storage", [("array", "large"), ("pinned", "pinned"),
                                           ("bytes", "movable")])
def test_an_array_is_put_down_to_the_caller_of_the_primop(run_case, case, storage):
    recording = run_case(case)
    answer = trace_both(recording)
    check_trace(answer, recording)
    assert answer["storage"] == storage
    assert bool(answer["moves"]) == (storage == "movable")
    assert answer["allocation"]["instruction"]["symbol"].startswith("stg_new")


def test_an_interior_pointer_means_its_object(run_case):
    recording = run_case("pinned")
    address = origins.whereabouts(recording)[0][1]
    answer = query("trace", recording.directory, hex(int(address, 16) + 27).upper(),
                   "--at", "break:look_here")
    check_trace(answer, recording)


def test_a_static_closure_was_never_allocated(run_case):
    recording = run_case("static")
    answer = trace_both(recording)
    assert (answer["storage"], answer["allocation"], answer["moves"]) == ("static", None, [])
    text = provenance("trace", recording.directory, "$rdi", "--at", "break:look_here").stdout
    assert "is static" in text


def test_a_small_int_is_traced_until_the_collector_shares_it(run_case):
    recording = run_case("int")
    check_trace(trace_both(recording, 1), recording)
    shared = trace_both(recording, 2)
    assert (shared["storage"], shared["allocation"]) == ("static", None)
    assert "shared" in shared["note"]


def test_three_threads_with_parallel_collection(build, record):
    recording = record(build_origins(build, "-threaded"), "threads", "+RTS", "-N2", "-qg0")
    collectors = set()
    for index in range(3):
        answer = trace_both(recording, index + 1)
        check_trace(answer, recording, index)
        assert len(answer["moves"]) >= 3
        collectors |= {move["thread"] for move in answer["moves"]}
    assert len(collectors) > 1


@pytest.mark.parametrize("key, function, line", [(1231, "fromParser", 29), (1230, "fromCache", 33)])
def test_modules(build, record, key, function, line):
    recording = record(build("Modules.hs"), 30000, key)
    answer = trace_both(recording)
    allocation = answer["allocation"]
    assert (allocation["function"], allocation["line"]) == ("Main." + function, line)
    assert "Main.main" in [frame["function"] for frame in allocation["stack"]]
    assert answer["moves"] and all(
        move["kept_by"]["type"] == "Data.Map.Internal.Bin" for move in answer["moves"])
    text = provenance("trace", recording.directory, "$rdi", "--at", "break:look_here").stdout
    assert re.match(
        rf"Main.Module at 0x\w+ was allocated by Main.{function} at Modules.hs:{line}\n", text)
    assert f"It has moved {len(answer['moves'])} times:" in text


def test_the_command_line_has_the_gdb_timeline_too(build, record):
    directory = record(build("Modules.hs"), 30000, 1231).directory
    direct, by_gdb = (query("trace", directory, "Module@7", "--timeline", timeline)
                      for timeline in ("direct", "gdb"))
    assert by_gdb["timeline"] == "gdb"
    assert (by_gdb["allocation"], by_gdb["moves"]) == (direct["allocation"], direct["moves"])
    for at, code in ("gc:9999", "no-such-moment"), ("gc:1", "not-an-object"):
        failure = query("trace", directory, "0x10", "--timeline", "gdb", "--at", at, status=1)
        assert failure["error"]["code"] == code


def test_a_function_of_an_imported_module_has_its_full_name(build, record):
    recording = record(build("Importer.hs", "-i", "-i.", beside=("Imported.hs",)))
    allocation = query("trace", recording.directory, "Crate@1")["allocation"]
    assert (allocation["function"], allocation["line"]) == ("Imported.pack", 8)


def test_moves_by_the_compacting_collector(run_case):
    recording = run_case("slid", "+RTS", "-c")
    answer = trace_both(recording)
    check_trace(answer, recording)
    assert sum(move["kept_by"] is None for move in answer["moves"]) >= 2


def test_after_a_heap_overflow(build, record):
    recording = record(build("Modules.hs"), 300000, 1231, "+RTS", "-M12m", status=251)
    answer = query("trace", recording.directory, "Module@1000")
    assert answer["moment"] == "stop"
    assert answer["blame"]["function"] in ("Main.fromParser", "Main.fromCache")


def test_without_dwarf_it_gives_what_the_symbols_show(build, record):
    recording = record(build("Modules.hs", "-g0"), 3000, 1231)
    answer = query("trace", recording.directory, "$rdi", "--at", "break:look_here")
    allocation = answer["allocation"]
    assert allocation["line"] is None and allocation["symbol"] and answer["moves"]
    assert allocation["function"] in (None, "Main.fromParser")
    assert any("-g" in warning for warning in answer["warnings"])


@pytest.mark.parametrize("subject", ["0x0", "0x10", "$rsp", "$rip", "0x42fffff000"])
def test_what_is_no_object_gets_no_guess(build, record, subject):
    recording = record(build("Modules.hs"), 30000, 1231)
    answer = query("trace", recording.directory, subject, "--at", "break:look_here", status=1)
    assert answer["error"]["code"] == "not-an-object"
    assert "allocation" not in answer
