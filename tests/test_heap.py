"""The queries about the heap, on a program that has every kind of closure and of root.

The program says where its objects are, and then the collector says which of them were live.
"""
import collections
import re

import pytest

from harness import TESTPROGS, current, ghc_since, provenance, query
from reported import Reported

# A nursery so large that nothing moves between the program's report and the stop.
NO_COLLECTIONS = ("+RTS", "-A64m", "-I0")

# For each Marker: the kind of its root, and a type on the path from there.
HELD = {
    "constructor": ("stack", current("GHC.Maybe.Just")),
    "ioref": ("stack", "MUT_VAR"),
    "mvar": ("stack", "MVAR"),
    "tvar": ("stack", "TVAR"),
    "array": ("stack", "MUT_ARR_PTRS"),
    "frozen-array": ("stack", "MUT_ARR_PTRS_FROZEN"),
    "large-array": ("stack", "MUT_ARR_PTRS"),
    "small-array": ("stack", "SMALL_MUT_ARR_PTRS"),
    "frozen-small-array": ("stack", "SMALL_MUT_ARR_PTRS_FROZEN"),
    "function": ("stack", "fun:Zoo.hs"),
    "thunk": ("stack", "thunk:Zoo.hs"),
    "pap": ("stack", "PAP"),
    "bco": ("stack", "BCO"),
    "selector": ("stack", "THUNK_SELECTOR"),
    "ap-stack": ("stack", "AP_STACK"),
    "chain": ("stack", "Main.Link"),
    "stack": ("stack", "STACK"),
    "deep-stack": ("stack", "STACK"),
    "sleeper": ("stack", "STACK"),
    "big-frame": ("stack", "STACK"),
    "handler": ("stack", "fun:Zoo.hs"),
    "stm-frames": ("stack", "fun:Zoo.hs"),
    "deadlocked": ("stack", "STACK"),
    "transaction": ("runtime", "TREC_CHUNK"),
    "caf": ("global", "IND_STATIC"),
    "stable-pointer": ("stable-pointer", "Main.Marker"),
    "weak-value": ("weak", "WEAK"),
    "finalizer": ("finalizer", "WEAK"),
    "dead-key-finalizer": ("finalizer", "fun:Zoo.hs"),
}
DEAD = {"garbage", "dead-caf", "dead-key-value"}


@pytest.fixture(scope="module")
def zoo(build, record):
    return Reported(record(build("Zoo.hs"), *NO_COLLECTIONS))


@pytest.fixture(scope="module")
def threaded_zoo(build, record):
    return Reported(record(build("Zoo.hs", "-threaded"), *NO_COLLECTIONS, "-N2", "-qm"))


@pytest.fixture(params=["zoo", "threaded_zoo"])
def any_zoo(request):
    return request.getfixturevalue(request.param)


def line_of(text):
    lines = (TESTPROGS / "Zoo.hs").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.startswith(text))


def test_each_marker_has_its_own_root_and_path(any_zoo):
    for label, (kind, through) in HELD.items():
        answer = any_zoo.ask("retainers", label)
        assert (answer["live"], answer["reason"]) == (True, "reachable"), label
        [path] = answer["paths"]
        types = [step["type"].rstrip("0123456789").rstrip(":") for step in path["steps"]]
        assert path["root"]["kind"] == kind and through in types, (label, path["root"], types)
        assert path["steps"][-1]["address"] == any_zoo.address(label)
        assert not any(step["conservative"] for step in path["steps"]), label


def test_live_markers_are_those_that_the_collector_keeps(any_zoo):
    listed = {item["address"] for item in any_zoo.ask("objects", "Marker", "--limit=99")["objects"]}
    live = {label for label in {*HELD, *DEAD} if any_zoo.address(label) in listed}
    # A finalizer survives to run, but weak pointers to what it holds are cleared.
    assert live == any_zoo.kept | {"dead-key-finalizer"} == set(HELD)
    for label in DEAD:
        answer = any_zoo.ask("retainers", label)
        assert (answer["live"], answer["reason"], answer["paths"]) == (False, "garbage", [])


def test_roots_have_the_names_that_people_know(zoo):
    root = zoo.path("caf")["root"]
    assert (root["name"], root["place"]["line"]) == ("Main.table", line_of("table ="))
    assert zoo.path("stable-pointer")["root"]["name"] == f"slot {zoo.at['slot']}"
    for label, function, state in [("stack", "holdOnStack", "blocked on an MVar"),
                                   ("deep-stack", "holdOnStack", "blocked on an MVar"),
                                   ("sleeper", "holdOnStack", "sleeping"),
                                   ("big-frame", "bigFrame", "blocked on an MVar"),
                                   ("ioref", "main", "in a foreign call")]:
        root = zoo.path(label)["root"]
        assert root["place"]["function"] == f"Main.{function}", label
        assert re.fullmatch(rf"thread \d+, {state}", root["name"]), label


def test_each_step_is_a_field_of_the_one_before(zoo):
    for label in ["bco", "large-array", "ap-stack", "caf", "weak-value", "transaction"]:
        steps = zoo.path(label)["steps"]
        for step, onward in list(zip(steps, steps[1:]))[-4:]:
            fields = zoo.ask("inspect", step["address"], "--limit=9999")["fields"]
            assert (step["field"], onward["address"]) in [(f["name"], f["address"]) for f in fields]
    assert zoo.path("large-array")["steps"][-2]["field"] == "element 4999"


def test_a_long_path_is_folded(zoo):
    text = zoo.text("retainers", "chain")
    assert "30,000 x Main.Link" in text and len(text.splitlines()) < 12
    path = zoo.path("chain")
    assert path["length"] == sum(1 + step.get("omitted", 0) for step in path["steps"]) > 30000


def test_objects_that_need_no_pointer(any_zoo):
    for label, reason, neighbour in [("pinned-dropped", "pinned-block", "ARR_WORDS"),
                                     ("compact-dropped", "compact-region", "COMPACT_NFDATA")]:
        answer = any_zoo.ask("retainers", label)
        assert (answer["live"], answer["reason"], answer["paths"]) == (False, reason, [])
        assert answer["neighbour"]["paths"][0]["steps"][-1]["type"] == neighbour
    assert any_zoo.ask("retainers", "compact-kept")["reason"] == "reachable"
    answer = any_zoo.ask("retainers", "small-int")
    assert (answer["reason"], answer["preview"]) == ("static", "42")


def test_every_closure_type_is_met(zoo):
    met = {row["type"] for row in zoo.ask("census", "--closure-types")["types"]}
    assert met >= set("""CONSTR CONSTR_1_0 CONSTR_0_1 CONSTR_2_0 CONSTR_1_1 FUN_1_0 FUN_2_0
        THUNK_1_0 THUNK_0_1 THUNK_SELECTOR BCO AP PAP AP_STACK BLOCKING_QUEUE BLACKHOLE MVAR_CLEAN
        TVAR ARR_WORDS MUT_ARR_PTRS_CLEAN MUT_ARR_PTRS_FROZEN_CLEAN MUT_VAR_CLEAN MUT_VAR_DIRTY WEAK
        PRIM MUT_PRIM TSO STACK TREC_CHUNK SMALL_MUT_ARR_PTRS_CLEAN
        SMALL_MUT_ARR_PTRS_FROZEN_CLEAN COMPACT_NFDATA""".split())
    assert "THUNK" in met or ghc_since(9, 6)


def heap_profile(text):
    """The samples of a .hp file that are not empty, each as bytes by name."""
    samples = re.findall(r"BEGIN_SAMPLE.*\n((?:.+\t\d+\n)+)END_SAMPLE", text)
    return [{name.split(":", 1)[-1]: int(size)
             for name, size in (line.split("\t") for line in sample.splitlines())}
            for sample in samples]


def by_constructor(census, key):
    """A census with its String row given back to the list cells."""
    total = collections.Counter()
    for row in census["types"]:
        for part in row.get("constructors", [row]):
            total[part["type"]] += part[key]
    return total


@pytest.mark.parametrize("flags", [(), ("-threaded",)])
def test_census_agrees_with_the_heap_profiler_to_the_byte(build, tmp_path, flags):
    run = tmp_path / "run"
    provenance("record", "-o", run, "--", build("Zoo.hs", *flags), *NO_COLLECTIONS, "-hT", "-i0",
               cwd=tmp_path)
    expected = heap_profile((tmp_path / "Zoo.hp").read_text())[1]
    named = query("census", run, "--at", "gc:2")
    ours = by_constructor(named, "bytes")
    for row in query("census", run, "--at", "gc:2", "--closure-types")["types"]:
        ours[row["type"]] = row["bytes"]
    # The profiler counts a pinned block or a compact region as one lump, if at all.
    for lump in ["ARR_WORDS", "COMPACT_NFDATA"]:
        expected.pop(lump, None)
    ours["Main.Marker"] -= 16
    assert len(expected) > 30 and {name: ours[name] for name in expected} == expected
    assert named["bytes"] == sum(row["bytes"] for row in named["types"])


def test_whatever_census_prints_is_a_type(zoo):
    census = zoo.ask("census")
    objects, sizes = by_constructor(census, "objects"), by_constructor(census, "bytes")
    for row in census["types"]:
        name = row["type"]
        answer = zoo.ask("objects", name, "--limit=1")
        if name == "String":
            assert 0 < answer["total"] < row["objects"] and answer["bytes"] == row["bytes"]
        else:
            assert (answer["total"], answer["bytes"]) == (objects[name], sizes[name]), row


def test_types_as_people_write_them(zoo):
    for spellings in [["Main.Link", "Link", "main:Main.Link", "Main_Link_con_info"],
                      ["GHC.Types.:", "(:)", ":", "GHC.Types.(:)", "ghc-prim:GHC.Types.:",
                       "ghczmprim_GHCziTypes_ZC_con_info"],
                      [current("GHC.Tuple.(,)"), "(,)"], ["GHC.Types.I#", "Int"],
                      ["ARR_WORDS", "stg_ARR_WORDS_info"]]:
        assert {zoo.ask("objects", text)["type"] for text in spellings} == {spellings[0]}
    assert zoo.ask("objects", "Link")["total"] == 30000
    assert zoo.ask("objects", "Nothing")["total"] == 0
    assert zoo.ask("objects", "thunk:Zoo.hs", status=1)["error"]["code"] == "unknown-type"
    error = zoo.ask("objects", "Markr", status=1)["error"]
    assert error["code"] == "unknown-type" and "Main.Marker" in error["message"]
    error = zoo.ask("objects", "Weak", status=1)["error"]
    assert error["code"] == "ambiguous"
    assert "Main.Weak" in error["message"] and current("GHC.Weak.Weak") in error["message"]


def test_instances_count_in_address_order(zoo):
    addresses = [item["address"] for item in zoo.ask("objects", "Marker", "--limit=5")["objects"]]
    assert addresses == sorted(addresses) and len(addresses) == 5
    assert zoo.ask("inspect", "Marker@5")["address"] == addresses[4]
    assert zoo.ask("inspect", "Link@30001", status=1)["error"]["code"] == "not-an-object"


def test_values_are_previewed(zoo):
    [sample] = zoo.ask("objects", "Sample")["objects"]
    assert zoo.ask("inspect", sample["address"])["preview"] == \
        r'''Sample "a\n\955\&1" [7,-8] (Just 2.5,Nothing) _ 7#'''


def test_an_evaluated_thunk_resolves_to_itself(zoo):
    answer = zoo.ask("inspect", "evaluated-thunk")
    assert (answer["address"], answer["preview"]) == (zoo.address("evaluated-thunk"), "7000")
    assert answer["indirectee"] == answer["fields"][0]["address"]


def test_interior_pointers_resolve_past_forged_headers(any_zoo):
    for label, offset, storage in [("forged", 33, "movable"), ("forged-pinned", 33, "pinned"),
                                   ("after-shrunk", 33, "movable"), ("large-pinned", 16, "pinned"),
                                   ("large-pinned", 2_500_000, "pinned")]:
        answer = any_zoo.ask("inspect", any_zoo.at[label] + offset)
        assert (answer["address"], answer["type"], answer["storage"]) == \
            (any_zoo.address(label), "ARR_WORDS", storage)


def test_what_is_no_object_is_refused(any_zoo):
    code = int(any_zoo.path("caf")["root"]["place"]["pc"], 16)
    caf = int(any_zoo.path("caf")["steps"][0]["address"], 16)
    heap = any_zoo.at["forged"] & ~0xfffff
    for address, cause in [(0, "null"), (8, "no memory"), (code, "code"), (caf + 24, "static data"),
                           (any_zoo.at["malloc"], "outside the Haskell heap"),
                           (heap + 256, "free block"), (heap + (1 << 36), "outside|no memory"),
                           (any_zoo.at["shrunk"] + 33, "unused space"),
                           (any_zoo.at["large-pinned"] + 3_000_100, "nothing has been allocated"),
                           (any_zoo.at["moved-away"], "since the last collection|free block")]:
        error = any_zoo.ask("inspect", address, status=1)["error"]
        assert error["code"] == "not-an-object", (hex(address), error)
        assert re.search(cause, error["message"]) and "provenance objects" in error["message"]


def test_without_dwarf_nothing_is_guessed(build, record):
    plain = Reported(record(build("Zoo.hs", "-g0"), *NO_COLLECTIONS))
    answer = plain.ask("retainers", "stack")
    place = answer["paths"][0]["root"]["place"]
    assert (place["file"], place["line"]) == (None, None) and place["symbol"]
    assert re.fullmatch(r"|Main\.(holdOnStack|main\d+)", place["function"] or "")
    assert any("-g" in warning for warning in answer["warnings"])
    assert plain.path("caf")["root"]["kind"] == "global"
    assert plain.ask("objects", "Link")["total"] == 30000
