"""Ruby's heap at one moment, against what ObjectSpace and GC.stat say in the same run."""
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import RUBY, TESTPROGS, documents, gdb, provenance, query, replay, run, shell_queries

PROGRAMS = TESTPROGS / "ruby"
AT = ("--at", "break:getppid:2")


def read_dump(path):
    lines = [json.loads(line) for line in Path(path).read_text(errors="replace").splitlines()]
    return {line["address"]: line for line in lines if line["type"] not in ("ROOT", "SHAPE")}


@pytest.fixture(scope="module")
def zoo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zoo")
    output = provenance("record", "-o", folder / "run", "--", RUBY, PROGRAMS / "zoo.rb", folder)
    return folder / "run", json.loads(output.stdout), read_dump(folder / "dump.json")


@pytest.fixture(scope="module")
def items(zoo):
    """The path to each Item, by its tag."""
    listed = query("objects", zoo[0], "Item", "--limit", 1000, *AT)["objects"]
    tags = {found[1]: each["address"] for each in listed
            if (found := re.fullmatch(r"#<Item @tag=:(\w+)>", each["preview"]))}
    answers = shell_queries(zoo[0], AT[1], *(f"retainers {address}" for address in tags.values()))
    return {tag: answer["paths"][0] for tag, answer in zip(tags, answers)}


def test_the_live_and_the_dead_are_those_that_ruby_counts(zoo):
    census = query("census", zoo[0], "--closure-types", *AT)
    counts = {}
    for row in census["types"] + census["dead"]["types"]:
        counts[row["type"]] = counts.get(row["type"], 0) + row["objects"]
    assert counts == {kind: count for kind, count in zoo[1]["counts"].items()
                      if kind.startswith("T_") and kind != "T_ZOMBIE" and count}
    assert census["warnings"] == [] and not census["partial"]
    # It has just collected, with another stack than it has now.
    assert census["dead"]["objects"] < 20


def test_the_dump_is_that_of_dump_all(zoo, tmp_path):
    provenance("export", zoo[0], "--format", "ruby-dump", "-o", tmp_path / "ours.json", *AT)
    ours, theirs = read_dump(tmp_path / "ours.json"), zoo[2]
    assert len(ours.keys() ^ theirs.keys()) < 4 and len(ours) > 15000
    keys = ("type", "memsize", "bytesize", "length", "size", "name", "struct", "imemo_type",
            "capacity", "superclass", "default", "encoding", "frozen")

    def is_same(our, their):
        # dump_all takes an internal object's second word for a class, and lists no edge to that.
        edges = [set(line.get("references", [])) - {their.get("class")} for line in (our, their)]
        return (edges[0] == edges[1] and all(our.get(key) == their.get(key) for key in keys)
                and (our["type"] == "IMEMO" or our.get("class") == their.get("class"))
                and (our["type"] != "STRING" or their.get("value") in (None, our.get("value"))))

    # The thread that wrote the dump has moved on since.
    assert [(our, theirs[address]) for address, our in ours.items()
            if address in theirs and not is_same(our, theirs[address])
            and our.get("struct") not in ("fiber", "VM/thread")] == []


def test_the_counters_are_those_of_gc_stat(zoo):
    stats = query("stats", zoo[0], *AT)
    theirs = zoo[1]["stat"] | {"heap_eden_slots": zoo[1]["counts"]["TOTAL"]}
    assert stats["counters"] == {name: theirs[name] for name in stats["counters"]}
    assert len(stats["counters"]) > 10
    assert stats["collections"] == theirs["count"] <= stats["run"]["collections"]
    rows = stats["history"][:theirs["count"]]
    assert [row["gc"] for row in rows] == list(range(1, theirs["count"] + 1))
    assert sum(row["generation"] for row in rows) == theirs["major_gc_count"]


@pytest.mark.parametrize("tag, kind, name, fields", [
    ("global", "global", "$global", []),
    ("nested", "global", "$nested", ["@tag", "[1]", "right"]),
    ("text_key", "constant", "Outer::Registry::TABLE", ['["text"]']),
    ("symbol_key", "constant", "Outer::Registry::TABLE", ["[:name]"]),
    ("key", "constant", "Outer::Registry::TABLE", ["key"]),
    ("class_ivar", "constant", "Outer::Registry", ["@own"]),
    ("class_variable", "constant", "Outer::Registry", ["@@shared"]),
    ("closure", "global", "$closure", ["environment", "local captured"]),
    ("default", "global", "$default", ["default"]),
    ("by_class", "global", "$anonymous", ["class", "@held"]),
    ("generic_ivar", "global", "$tagged", ["@extra"]),
    ("queue", "global", "$queue", None),
    ("fiber", "global", "$fiber", ["local held"]),
    ("thread_variable", "thread", "main", ["locals", "[:own]"]),
    ("finalizer", "finalizer", "ObjectSpace.define_finalizer", None),
    ("fiber_local", "thread-local", "Thread.current[:slot], main thread", []),
    ("local", "stack", "local local, main thread", []),
    ("thread", "stack", "local mine, thread 2 (waiter)", []),
])
def test_a_path_names_what_holds_the_object(items, tag, kind, name, fields):
    path = items[tag]
    assert (path["root"]["kind"], path["root"]["name"]) == (kind, name)
    assert fields in (None, [step["field"] for step in path["steps"][:-1]])
    assert not any(step["conservative"] for step in path["steps"])


def test_a_weak_reference_holds_nothing(items):
    assert "weak" not in items and items["local"]["root"]["place"]["function"] == "Object#main"


def test_what_two_threads_hold_is_neither_ones(record):
    script = """$both = Array.new(9000) { Object.new }
        def keep(mine) = sleep
        worker = Thread.new { keep($both) }
        Thread.pass until worker.stop?"""
    recording = record(RUBY, "--disable-gems", "-e", script).directory
    roots = query("roots", recording, "--limit", 9999, "--at", "exit")["roots"]
    assert [root["retained"] for root in roots
            if root["name"] in ("$both", "local mine, thread 2")] == [0, 0]


def test_a_variable_is_credited_with_what_it_holds(zoo):
    roots = {root["name"]: root for root in query("roots", zoo[0], "--limit", 9999, *AT)["roots"]}
    table = roots["Outer::Registry::TABLE"]
    held = [zoo[2][address] for address in zoo[2][table["address"]]["references"]]
    items = [line for line in held if line["type"] == "OBJECT"]
    assert len(items) == 3
    assert query("inspect", zoo[0], table["name"], *AT)["address"] == table["address"]
    assert table["retained"] == sum(line["memsize"] for line in [zoo[2][table["address"]], *items])
    inspected = query("inspect", zoo[0], "$preview", *AT)
    assert inspected["preview"] == ('[1, -2.5, nil, true, :name, "é\\n\\"", '
                                    '{1=>#<Pair left=2, right=3>}, #<Item @tag=4>, Item]')


def test_no_values_keeps_keys_and_strings_out_of_files(zoo, tmp_path):
    for name in ("ruby-dump", "heapsnapshot"):
        for option, expected in ([], True), (["--no-values"], False):
            provenance("export", zoo[0], "--format", name, "-o", tmp_path / "out", *AT, *option)
            assert (b"number 777" in (tmp_path / "out").read_bytes()) == expected


def test_gdb_a_core_and_a_process_give_the_same_exact_heap(tmp_path):
    core = tmp_path / "core"
    result = gdb("set breakpoint pending on", "break getppid", "run", "continue",
                 "provenance census --json", "provenance retainers Item --json", f"gcore {core}",
                 args=["--args", RUBY, PROGRAMS / "zoo.rb", tmp_path])
    live, paths = documents(result.stdout)
    assert abs(live["objects"] - len(read_dump(tmp_path / "dump.json"))) < 20
    assert "$queue" in [path["root"]["name"] for path in paths["paths"]]
    from_core = query("census", core)
    assert (from_core["types"], from_core["warnings"]) == (live["types"], [])

    script = "class Kept; end; $queue = Queue.new; 9.times { $queue << Kept.new }; puts; " \
        "$stdout.flush; gets"
    with subprocess.Popen([RUBY, "-e", script], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        path, = query("retainers", f"pid:{process.pid}", "Kept")["paths"]
    assert (path["root"]["name"], path["objects"], process.returncode) == ("$queue", 9, 0)


def test_a_crash_is_read_from_within_rubys_handler():
    script = "class Kept; end; Array.new(9) { Kept.new }.each { Process.kill(:SEGV, $$) }"
    answer, = documents(gdb("handle SIGSEGV nostop pass", "catch syscall write", "run",
                            "provenance retainers Kept --json",
                            args=["--args", RUBY, "--disable-gems", "-e", script]).stdout)
    assert (answer["objects"], answer["warnings"]) == (9, [])


@pytest.fixture(scope="module")
def extension(tmp_path_factory):
    """It is bound lazily, so its call of rb_gc_mark has yet to go through the loader."""
    folder = tmp_path_factory.mktemp("box")
    includes = run(RUBY, "-e", 'puts RbConfig::CONFIG.values_at("rubyhdrdir", "rubyarchhdrdir")')
    run("gcc", "-O2", "-shared", "-fPIC", "-Wl,-z,lazy", PROGRAMS / "box.c", "-o",
        folder / "box.so", *(f"-I{path}" for path in includes.stdout.split()))
    return lambda is_odd: (
        RUBY, "--disable-gems", "-r", folder / "box.so", "-e",
        f"GC.disable; class Stale; end; class Held; end; Thread.new {{ $boxes = Array.new(50) "
        f"{{ Box.wrap({is_odd}, Stale.new, Held.new) }}; nil }}.join; Process.ppid")


def test_an_extensions_edges_and_sizes_are_its_own(record, extension):
    recording = record(*extension("false")).directory
    census = query("census", recording, "--at", "break:getppid")
    live = {row["type"]: row for row in census["types"]}
    dead = {row["type"]: row["objects"] for row in census["dead"]["types"]}
    assert (live["Held"]["objects"], live["Box"]["bytes"]) == (50, 50 * 1040)
    assert dead["Stale"] >= 48 and not census["partial"]


def test_marking_that_cannot_be_followed_is_guessed_and_says_so(record, extension):
    answer = query("retainers", record(*extension("true")).directory, "Stale@9", "--at",
                   "break:getppid")
    assert [step["conservative"] for step in answer["paths"][0]["steps"]] == [False, False, True]
    assert answer["partial"] and "could not be followed" in answer["warnings"][0]


def test_a_stop_in_the_middle_of_a_resize_is_partial(record):
    recording = record(RUBY, "--disable-gems", "-e",
                       "$all = Array.new(5000) { Object.new }; Process.ppid; $all << 1").directory
    before, during = documents(replay(recording, "provenance census --json", "break realloc",
                                      "continue", "finish", "provenance census --json",
                                      at="break:getppid").stdout)
    assert not before["partial"] and during["partial"] and "resizing" in during["warnings"][0]


def test_an_unknown_version_is_refused(tmp_path):
    maps = run(RUBY, "-e", 'puts RUBY_VERSION, File.read("/proc/self/maps")[/\\S+libruby\\S+/]')
    version, library = maps.stdout.split()
    name = re.search(r"libruby\S+(?=])", run("readelf", "-d", library).stdout)[0]
    (tmp_path / name).write_bytes(
        Path(library).read_bytes().replace(f"{version}\0".encode(),
                                           f"3.2{version[3:]}\0".encode()))
    shutil.copy(RUBY, tmp_path)
    provenance("record", "-o", tmp_path / "run", "--", tmp_path / Path(RUBY).name,
               "--disable-gems", "-e", "1",
               env=os.environ | {"LD_LIBRARY_PATH": f"{tmp_path}:{Path(library).parent}"})
    error = query("census", tmp_path / "run", status=1)["error"]
    assert error["code"] == "unsupported" and "Ruby 3.2" in error["message"]


def test_several_ractors_are_refused(record):
    script = "Warning[:experimental] = false; r = Ractor.new { Ractor.receive }; Process.ppid; " \
        "r.send(1).take"
    recording = record(RUBY, "--disable-gems", "-e", script).directory
    error = query("census", recording, "--at", "break:getppid", status=1)["error"]
    assert error["code"] == "unsupported" and "2 ractors" in error["message"]
