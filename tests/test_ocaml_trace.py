"""`trace`, `goto` and `follow` on OCaml, against what the program saw of its own objects."""
import pytest

from harness import documents, is_ocaml_5, replay
from ocaml_probe import ask_about, build_probed, line_of, sightings

YOUNG, SETTLED = "break:look_here:1", "break:look_here:2"
TYPES = {
    "merged-first": "block:tag0:size1",
    "merged-second": "block:tag0:size3",
    "merged-third": "block:tag0:size2",
    "inlined": "block:tag0:size2",
    "closure": "closure:Origins.(fun)",
    "mutual": "closure:Origins.even",
    "recursive": "block:tag0:size2",
    "partial": "closure:partial:Origins.add3",
    "float": "float",
    "floats": "float_array",
    "exception": "block:tag0:size2",
    "library": "block:tag0:size2",
    "bytes": "string",
    "array": "block:tag0:size7",
    "large-array": "block:tag0:large",
    "large-bytes": "string",
    "int64": "int64",
    "stub": "block:tag0:size2",
    "bigarray": "bigarray",
    "weak": "ephemeron",
    "unmarshalled": "string",
    "unmarshalled-large": "block:tag0:size1",
    "callback": "block:tag0:size1",
    "thread": "block:tag0:size1",
    "reused": "block:tag0:large",
}


@pytest.fixture(scope="module")
def origins(build, record):
    return record(build_probed(build, "origins"))


@pytest.fixture(scope="module")
def seen(origins):
    return sightings(origins.stdout)


@pytest.fixture(scope="module")
def traces(origins, seen):
    return ask_about(origins.directory, "trace", seen, -1, "--at", SETTLED)


def check_journey(trace, places):
    """At each sighting, the trace has the object just where the program saw it."""
    allocation, moves = trace["allocation"], trace["moves"]
    stays = [allocation["address"], *(move["to"] for move in moves)]
    assert [move["from"] for move in moves] == stays[:-1]
    assert (int(stays[0], 16), allocation["gc"]) == places[0]
    for address, gc in places:
        assert int(stays[sum(move["gc"] <= gc for move in moves)], 16) == address
    assert all(move["kept_by"] for move in moves)


@pytest.mark.parametrize("name", TYPES)
def test_each_way_of_allocating(traces, seen, name):
    trace = traces[name]
    check_journey(trace, seen[name])
    assert trace["type"].startswith(TYPES[name]) and trace["allocation"]["type"] == trace["type"]
    blame = trace["blame"]
    # The compiler gives no line to the call that makes a recursive value.
    line = blame["last_line"] if name == "recursive" else blame["line"]
    assert (blame["file"], line) == ("origins.ml", line_of("origins", name))
    assert (trace["partial"], trace["warnings"]) == (False, [])


def test_the_cases_are_promoted_and_compacted(traces):
    assert len(traces["merged-first"]["moves"]) >= 2
    assert len(traces["large-bytes"]["moves"]) < len(traces["bytes"]["moves"])


def test_stacks(traces):
    def functions(name):
        return [frame["function"] for frame in traces[name]["allocation"]["stack"]]

    assert functions("inlined") == ["Origins.inlined", "Origins.inliner", "Origins.plain_cases",
                                    "Origins"]
    assert traces["inlined"]["allocation"]["stack"][1]["line"] == line_of("origins",
                                                                          "inlined caller")
    assert (functions("closure")[0], functions("mutual")[0]) == ("Origins.adder", "Origins.mutual")
    assert functions("stub") == ["pair_from_c", "Origins.primitive_cases", "Origins"]
    assert functions("callback")[1:] == ["hold_while", "Origins.primitive_cases", "Origins"]
    assert functions("library")[0].startswith("Stdlib.List.init")


def test_young_objects_have_not_moved(origins, seen, traces):
    for name, trace in ask_about(origins.directory, "trace", seen, 1, "--at", YOUNG).items():
        assert (trace["allocation"], trace["moves"]) == (traces[name]["allocation"], [])


def test_a_program_at_a_fixed_address(build, record):
    recording = record(build_probed(build, "origins", "-nodynlink", "-ccopt", "-no-pie"))
    seen = {"merged-first": sightings(recording.stdout)["merged-first"]}
    traces = ask_about(recording.directory, "trace", seen, -1, "--at", SETTLED)
    check_journey(traces["merged-first"], seen["merged-first"])


def test_gdb_timeline_and_goto(origins, seen, traces):
    address = seen["merged-second"][-1].address
    by_gdb, gone = documents(replay(
        origins.directory, f"provenance trace {address:#x} --timeline gdb --json",
        f"provenance goto {address:#x} --json", at=SETTLED).stdout)
    assert by_gdb["timeline"] == "gdb"
    for key in "allocation", "moves":
        assert by_gdb[key] == gone[key] == traces["merged-second"][key]


def test_follow_goes_through_each_move(origins, seen, traces):
    moves = traces["merged-second"]["moves"]
    stays = [*(move["from"] for move in moves), moves[-1]["to"]]
    fates = documents(replay(origins.directory,
                             *(f"provenance follow {address} --json" for address in stays),
                             at=YOUNG).stdout)
    assert [fate["move"] for fate in fates] == [*moves, None]
    assert fates[-1]["fate"] == "stayed"


@pytest.mark.skipif(not is_ocaml_5(), reason="fibers and domains came with OCaml 5")
def test_fibers_and_domains(build, record):
    recording = record(build_probed(build, "multicore"))
    seen = sightings(recording.stdout)
    traces = ask_about(recording.directory, "trace", seen, -1, "--at", SETTLED)
    assert len(traces) == 6
    for name, trace in traces.items():
        check_journey(trace, seen[name])
        lines = [frame["line"] for frame in trace["allocation"]["stack"]
                 if frame["file"] == "multicore.ml"]
        assert lines[1] == line_of("multicore", name)
    callers = [frame["function"] for frame in traces["fiber"]["allocation"]["stack"]]
    assert [name for name in callers if name.startswith("Multicore")][1:] == [
        "Multicore.inner", "Multicore.outer", "Multicore"]
