"""`dominators` and the options of `objects`, on large structures whose sizes are known."""
import collections
import functools
import re
import shutil

import pytest

from gdb_session import transcript
from harness import EXTENSION, documents, gdb, provenance, query, run

COUNT = 100000
CELL, ITEM = 24, 16
LIST = COUNT * (CELL + ITEM)
CONS = "GHC.Types.:"


@pytest.fixture(scope="module")
def core(build, tmp_path_factory):
    @functools.cache
    def take(shape, count=COUNT):
        path = tmp_path_factory.mktemp("hoard") / "core"
        gdb("set exec-wrapper prlimit --as=400000000", "break *look_here", f"run {shape} {count}",
            f"gcore {path}", args=[build("Hoards.hs")])
        return path

    return take


def large(document):
    rows = document["dominators"]
    assert [row["retained"] for row in rows] == sorted((row["retained"] for row in rows),
                                                       reverse=True)
    return [row for row in rows if row["retained"] >= COUNT]


def summary(rows):
    return [(row["type"], row["retained"]) for row in rows]


def test_a_long_list_is_one_row(core):
    [row] = large(query("dominators", core("list")))
    assert (row["type"], row["retained"], row["retained_objects"]) == (CONS, LIST, 2 * COUNT)
    assert row["root"]["kind"] == "stable-pointer" and row["under"] is None

    item = query("dominators", core("list"), "Item@5000")
    assert (item["retained"], item["total"], item["dominated_by"]["type"]) == (ITEM, 0, CONS)
    assert item["within"]["address"] == row["address"]
    assert len(query("dominators", core("list"), "--limit", 50)["dominators"]) == 50


def test_elements_of_two_lists_belong_to_the_holder_of_both(core):
    rows = large(query("dominators", core("twins")))
    spine = (CONS, COUNT * CELL)
    assert summary(rows) == [("Main.Twins", 24 + LIST + COUNT * CELL), spine, spine]
    assert rows[1]["under"] == rows[2]["under"] == rows[0]["address"]
    twins = query("dominators", core("twins"), "Twins@1", "--limit", 3)
    assert twins["total"] == COUNT + 2
    assert summary(twins["dominators"]) == [spine, spine, ("Main.Item", ITEM)]
    for row, total in zip(rows, (COUNT, 0)):
        listing = query("objects", core("twins"), "Item", "--retained-by", row["address"])
        assert (listing["total"], listing["bytes"]) == (total, total * ITEM)

    lines = provenance("dominators", core("twins")).stdout.splitlines()
    assert "held by stable-pointer slot" in lines[2]
    assert lines[3].index(CONS) == lines[2].index("Main.Twins") + 2


def test_a_doubly_linked_list(core):
    rows = large(query("dominators", core("ring")))
    assert summary(rows)[0] == ("Main.Ring", COUNT * (24 + 2 * 16)) and len(rows) == 2


def test_a_caf_is_a_root_and_has_no_row(core):
    rows = large(query("dominators", core("global")))
    assert rows[-1]["retained"] == LIST and not {"STACK", "IND_STATIC"} & dict(summary(rows)).keys()
    assert (rows[0]["root"]["kind"], rows[0]["root"]["name"]) == ("global", "Main.hoard")
    caf = query("retainers", core("global"), "Item@1")["paths"][0]["steps"][0]
    answer = query("dominators", core("global"), caf["address"])
    assert answer["storage"] == "static" and answer["retained"] == rows[0]["retained"]
    assert summary(answer["dominators"]) == summary(rows[:1])


def test_a_stack_in_many_chunks_is_one_holder(core):
    document = query("dominators", core("stack"))
    [stack] = [row for row in large(document) if row["type"] == "STACK"]
    assert query("objects", core("stack"), "STACK")["total"] > 10
    assert stack["retained"] > 0.99 * document["live_bytes"]
    assert (CONS, LIST) in summary(large(document))


def test_neither_of_two_slices_retains_their_buffer(core):
    rows = large(query("dominators", core("slices")))
    assert rows[0]["type"] == "Main.Slices" and summary(rows)[-1] == ("ARR_WORDS", COUNT + 16)
    slices = query("objects", core("slices"), "ByteString", "--sort", "retained")["objects"]
    assert [row["retained"] for row in slices] == [row["size"] for row in slices] != []
    arrays = query("objects", core("slices"), "ARR_WORDS", "--sort", "size")["objects"]
    assert arrays[0]["address"] == rows[-1]["address"]


def test_an_index_names_the_same_object_however_it_is_listed(core):
    everything = query("objects", core("list"), "Item", "--limit", COUNT)["objects"]
    addresses = [int(row["address"], 16) for row in everything]
    assert addresses == sorted(set(addresses)) and len(addresses) == COUNT
    sample = query("objects", core("list"), "Item", "--random", "--limit", 5)
    for row in [*sample["objects"], everything[-1]]:
        assert row == everything[row["index"] - 1]
        assert query("inspect", core("list"), f"Item@{row['index']}")["address"] == row["address"]
    again = query("objects", core("list"), "Item", "--random", "--limit", 5,
                  "--seed", sample["seed"])
    assert again["objects"] == sample["objects"] and again["total"] == COUNT


def test_a_sample_is_uniform(build, core):
    commands = [f"provenance objects Item --random --limit 3 --seed {seed} --json"
                for seed in range(500)]
    answers = documents(gdb(*commands, args=[build("Hoards.hs"), core("list", 10)]).stdout)
    drawn = collections.Counter(row["index"] for answer in answers for row in answer["objects"])
    # Each is expected 150 times, with a standard deviation of 10.
    assert sorted(drawn) == list(range(1, 11)) and sum(drawn.values()) == 1500
    assert all(115 < times < 185 for times in drawn.values()), drawn


@pytest.mark.parametrize("words", [("--sort", "age"), ("--seed", "1"), ("--random", "--seed", "x")])
def test_wrong_options(core, words):
    assert query("objects", core("list", 10), "Item", *words, status=2)["error"]["code"] == "usage"


def in_gdb(build, path, *commands):
    return transcript("gdb", "-x", EXTENSION, build("Hoards.hs"), path, commands=commands)


def test_a_cancelled_step_leaves_nothing_half_built(build, core):
    # As if Ctrl-C had been pressed, by the time that progress is next reported.
    press = ("python import time, provenance_gdb.interrupt as keys; time.sleep(0.1); "
             "keys.pending = lambda: {}")
    ask = "provenance dominators --json"
    commands = []
    for step in "census", "retainers Item@1", "dominators":
        commands += [press.format(True), ask, press.format(False), f"provenance {step} --json"]
    out = in_gdb(build, core("twins"), *commands)
    assert [documents(each)[0]["error"]["code"] for each in out[1::4]] == ["cancelled"] * 3
    assert documents(out[-1])[0]["dominators"] == query("dominators", core("twins"))["dominators"]


def test_a_core_that_is_cut_short(build, core, tmp_path):
    path = shutil.copy(core("list"), tmp_path)
    [heap] = [line.split() for line in run("readelf", "-lW", path).stdout.splitlines()
              if re.search(r" 0x0000004200[01]00000 .* RW ", line)]
    size = int(heap[1], 16) + (1 << 20)
    out = in_gdb(build, path, "provenance census --json", f"shell truncate -s {size} {path}",
                 "provenance dominators --json", "print 6 * 7")
    assert not documents(out[0])[0]["partial"] and out[3].endswith("= 42")
    for document in documents(out[2])[0], query("dominators", path, status=None):
        assert document["partial"] or "error" in document


def test_gdb_is_not_given_another_core_of_the_same_name(build, core, tmp_path):
    path = shutil.copy(core("list"), tmp_path)
    out = in_gdb(build, path, f"shell rm {path} && cp {core('twins')} {path}",
                 "provenance dominators --json")
    assert summary(large(documents(out[1])[0])) == [(CONS, LIST)]
