"""`retainers` and `roots`, on a program that says where its objects are and how many it holds.

Zoo.hs, in test_heap.py, has the other ways of holding an object.
"""
import re
import shutil

import pytest

from harness import TESTPROGS, current, documents, ghc_since, replay
from reported import STOP, Reported


@pytest.fixture(scope="module")
def run_mode(build, record, tmp_path_factory):
    # GHC puts a C file's object next to it.
    wrapper = shutil.copy(TESTPROGS / "retained_cafs.c", tmp_path_factory.mktemp("wrapper"))

    def run(mode, *options, flags=()):
        program = build("Holders.hs", wrapper, "-optl-Wl,--wrap=newCAF", *flags)
        return Reported(record(program, mode, "+RTS", "-A64m", "-I0", *(options or ["-V0"])))

    return run


@pytest.fixture(scope="module")
def hidden(run_mode):
    return run_mode("hidden")


@pytest.fixture(scope="module")
def crowds(run_mode):
    return run_mode("crowds")


def types(path):
    return [step["type"] for step in path["steps"]]


def line_of(text):
    lines = (TESTPROGS / "Holders.hs").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.startswith(text))


def test_live_is_what_the_collector_then_keeps(hidden):
    items = set(hidden.at) - {"young", "live-indirection", "dead-indirection"}
    reasons = {label: hidden.ask("retainers", label)["reason"] for label in items}
    assert reasons == {label: "reachable" if label in hidden.kept else "garbage" for label in items}
    assert items - hidden.kept == {"mut-list", "stable-name"}


@pytest.mark.parametrize("label, name", [("srt", "behindCode"), ("kept-caf", "keptCAF"),
                                         ("revertible-caf", "revertible")])
def test_a_caf_that_no_word_points_to(hidden, label, name):
    root = hidden.path(label)["root"]
    assert (root["kind"], root["name"]) == ("global", f"Main.{name}")
    assert root["place"]["line"] == line_of(f"{name} =")


def test_threads_on_the_runtimes_queues(hidden):
    for label, state in [("reader", "waiting to read"), ("run-queue", "runnable"),
                         ("labelled", "blocked on an MVar")]:
        root = hidden.path(label)["root"]
        name = ' "night shift"' if label == "labelled" and ghc_since(9, 6) else ""
        assert root["kind"] == "stack" and re.fullmatch(rf"thread \d+{name}, {state}", root["name"])
        assert root["place"]["file"] == "Holders.hs"
    # A thread that was killed before its turn is still on the run queue, next to a live one.
    paths = [hidden.path(thread["address"]) for thread in hidden.ask("objects", "TSO")["objects"]]
    [killed] = [path for path in paths if path["steps"][-1]["name"].endswith("finished")]
    assert killed["root"]["kind"] == "runtime" and killed["steps"][-2]["field"].endswith("in queue")


def test_a_referrer_in_the_nursery(hidden):
    assert hidden.path("nursery")["steps"][-2]["address"] == hidden.address("young")
    assert hidden.ask("inspect", "young")["generation"] == 0


def test_indirections(hidden):
    steps = hidden.path("behind-indirection")["steps"]
    assert steps[-2]["address"] == hidden.address("live-indirection")
    answer = hidden.ask("retainers", "live-indirection")
    assert (answer["type"], answer["live"], answer["indirection"]) == ("BLACKHOLE", True, None)
    answer = hidden.ask("retainers", "dead-indirection")
    assert (answer["address"], answer["live"]) == (hidden.address("past-indirection"), True)
    assert answer["indirection"] == hidden.address("dead-indirection")


def test_tagged_and_interior_pointers(hidden):
    for offset in [1, 12]:
        inside = hex((hidden.at["srt"] & ~7) + offset)
        assert hidden.path(inside)["steps"][-1]["address"] == hidden.address("srt")


def test_a_suspended_c_call_and_an_inbox(run_mode):
    inbox = run_mode("inbox", "-N2", "-qm", flags=("-threaded", "-debug"))
    root = inbox.path("foreign-call")["root"]
    assert root["name"].endswith("in a foreign call")
    assert root["place"]["function"] == "Main.holding"
    assert inbox.path("thrown")["root"]["name"].endswith("blocked in throwTo")
    revoked = inbox.path("MSG_NULL", "--at", "break:look_here:2")
    assert revoked["root"]["name"] == "inbox of capability 1"


def test_the_debugging_runtime_has_labels_and_the_names_of_cafs(run_mode):
    debugging = run_mode("hidden", flags=("-threaded", "-debug"))
    name = debugging.path("labelled")["root"]["name"]
    assert re.fullmatch(r'thread \d+ "night shift", blocked on an MVar', name)
    assert '"' not in debugging.path("reader")["root"]["name"]
    assert debugging.path("srt")["root"]["name"] == "Main.behindCode"


def test_long_paths_fold_around_their_landmarks(run_mode):
    long = run_mode("long")
    text = long.text("retainers", "Item@1")
    assert len(text.splitlines()) < 12
    assert re.search(r"1,000,00[01] x GHC.Types.:.*\n.*100,000 steps in no fixed order.*\n"
                     r".*Landmark.*\n.*Landmark.*\n"
                     r".*50,000 x \(Main.A -> Main.B -> Main.Ref -> MUT_VAR\)", text)
    path = long.path("Item@1")
    assert path["length"] == sum(1 + step.get("omitted", 0) for step in path["steps"])
    [mixed] = [step["mixed"] for step in path["steps"] if "mixed" in step]
    drawn = ["ABC"[n * n % 1000003 % 3] for n in range(1, 100001)]
    assert {row["type"]: row["steps"] for row in mixed["types"]} == \
        {f"Main.{name}": drawn.count(name) for name in "ABC"}


def test_paths_merge_into_one_for_each_way_of_holding(crowds):
    """For each: how many Items, from how many roots, of what kind, and a type on the way."""
    expected = [(20500, 501, "stack", "STACK"),
                (5000, 1, "stack", "Data.Map.Internal.Bin"),
                (5000, 1, "stack", "Data.Map.Internal.Bin"),
                (3000, 1, "stack", "Data.IntMap.Internal.Tip"),
                (2500, 1, "stack", "Data.Sequence.Internal.Deep"),
                (2000, 1, "stack", "GHC.Types.:"),
                (1093, 1, "stack", "Main.Rose"),
                (900, 1, "stack", "Main.Fork"),
                (800, 1, "stack", "Data.Map.Internal.Bin"),
                (700, 1, "stack", "Control.Concurrent.Chan.ChItem"),
                (600, 600, "stable-pointer", "Main.Item"),
                (400, 1, "global", "IND_STATIC"),
                (300, 300, "weak", "WEAK")]
    paths = crowds.ask("retainers", "Item")["paths"]
    assert [(path["objects"], path["roots"], path["root"]["kind"]) for path in paths] == \
        [row[:3] for row in expected]
    for path, row in zip(paths, expected):
        assert row[3] in types(path) and path["bytes"] == 16 * path["objects"]
        assert path["steps"][-1]["address"] == path["example"]
    assert {path["steps"][-2]["field"] for path in paths[1:3]} == {"field 1", "field 2"}
    assert paths[5]["max_length"] - paths[5]["min_length"] == 1999
    assert crowds.path(paths[6]["example"])["steps"] == paths[6]["steps"]


def test_merged_paths_add_up_to_the_census(crowds):
    for name in ["Item", "(:)", "String", "STACK", "WEAK", "THUNK"]:
        listed = crowds.ask("objects", name, "--limit=0")
        for limit in [(), ("--limit=2",)]:
            answer = crowds.ask("retainers", name, *limit)
            parts = [*answer["paths"], answer["omitted"]]
            assert sum(part["objects"] for part in parts) == answer["objects"] == listed["total"]
            assert sum(part["bytes"] for part in parts) == answer["bytes"] == listed["bytes"]
    assert "and 1,300 objects (20.3 KiB) held in 3 other ways" in crowds.text("retainers", "Item")


def test_a_type_with_nothing_to_merge(crowds):
    answer = crowds.ask("retainers", "Landmark")
    assert (answer["live"], answer["reason"], answer["paths"]) == (False, None, [])
    error = crowds.ask("retainers", "Itme", status=1)["error"]
    assert error["code"] == "unknown-type" and "Main.Item" in error["message"]


def test_finished_threads_read_as_such(crowds):
    [path] = [path for path in crowds.ask("retainers", "TSO")["paths"] if path["objects"] == 200]
    assert types(path)[-2:] == [current("GHC.Conc.Sync.ThreadId"), "TSO"]
    assert re.search(r"TSO at \w+ \(thread \d+, finished\)", crowds.text("retainers", "TSO"))


def test_in_gdb_a_type_wins_over_an_expression(crowds):
    """WEAK is both, once GDB has a macro of that name."""
    output = replay(crowds.directory, "macro define WEAK 8", "find-retainer WEAK --json",
                    "provenance roots --json", at=STOP[1]).stdout
    weak, roots = documents(output)
    assert weak["objects"] > 300 and roots["kinds"] == crowds.ask("roots")["kinds"]


def test_roots_account_for_the_whole_heap(crowds):
    answer = crowds.ask("roots", "--limit=9999")
    kinds = {row["kind"]: row for row in answer["kinds"]}
    retained = [root["retained"] for root in answer["roots"]]
    assert retained == sorted(retained, reverse=True) and len(retained) == answer["total"]
    assert sum(row["count"] for row in kinds.values()) == answer["total"]
    assert sum(retained) == sum(row["retained"] for row in kinds.values())
    assert sum(retained) + answer["shared"]["bytes"] == crowds.ask("census")["bytes"]
    assert kinds["stack"]["count"] == 502
    slots = [root for root in answer["roots"] if root["type"] == "Main.Item"]
    assert [(root["kind"], root["retained"]) for root in slots] == [("stable-pointer", 16)] * 600
    [table] = [root for root in answer["roots"] if root["name"] == "Main.global"]
    # A cell and an Item for each, and then the STRef and its MutVar.
    assert (table["retained"], table["retained_objects"]) == (400 * (24 + 16) + 32, 802)
    assert table["place"]["line"] == line_of("global =")
    deep = answer["roots"][1]
    assert deep["place"]["function"] == "Main.holding" and deep["retained"] > 20000 * 32
    assert crowds.ask("inspect", deep["address"])["type"] == "STACK"
    assert len(crowds.text("roots", "--limit=3").splitlines()) < 14
