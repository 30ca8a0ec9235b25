"""OCaml's live heap, against Obj.reachable_words, Gc.stat and what the collector really frees."""
import json
import shutil

import pytest

from harness import documents, gdb, is_ocaml_5, provenance, query, run
from ocaml_probe import WORD, ask_about, ask_all, build_probed, figures, line_of, sightings

BEFORE, AFTER = "break:look_here:1", "break:look_here:2"
# What Gc.stat returns: a record and three floats.
STAT_WORDS, STAT_BLOCKS = 24, 4
# OCaml 5 counts what it puts before a block that is too large for a pool.
LARGEST_POOLED, LARGE_HEAD_WORDS = 128 * WORD, 2
ROOTS = {
    "global": ("global", "Holders.global"),
    "key": ("global", "Holders.key"),
    "table": ("global", "Holders.table"),
    "inner": ("global", "Holders.Inner.cache"),
    "captured": ("global", "Holders.counter"),
    "lazy": ("global", "Holders.suspended"),
    "c-root": ("c-root", "plain_root"),
    "generational": ("c-root", "generational_root"),
    "registered": ("c-root", 'Callback.register "known to C"'),
    "finaliser": ("finalizer", "a function given to Gc.finalise"),
    "last-finaliser": ("finalizer", "a function given to Gc.finalise"),
    "thread": ("stack", "thread 1"),
    "stack": ("stack", "the main thread"),
    "c-local": ("stack", "a C function on the main thread"),
    "ephemeron": ("weak", "data for the live key {key}"),
    "chained": ("weak", "data for the live key {ephemeron}"),
}


@pytest.fixture(scope="module")
def holders(build, record):
    return record(build_probed(build, "holders"))


def root_of(document):
    root = document["paths"][0]["root"]
    return root["kind"], root["name"]


def check_holders(target, output, *options):
    seen = sightings(output)
    answers = ask_about(target, "retainers", seen, 1, *options)
    survivors = {name for name, places in seen.items() if places[2].address}
    assert {name for name, answer in answers.items() if answer["live"]} == survivors
    assert len(answers) == len(survivors) + 6
    for name in "thread", "stack":
        assert answers[name]["paths"][0]["root"]["place"]["line"] == line_of("holders", name)
    assert not any(answer["partial"] for answer in answers.values())
    roots = {name: root_of(answers[name]) for name in survivors}
    for data, key in ("ephemeron", "key"), ("chained", "ephemeron"):
        roots[data] = roots[data][0], roots[data][1].replace(answers[key]["address"], f"{{{key}}}")
    return roots


def test_live_is_what_survives_a_full_collection(holders):
    assert check_holders(holders.directory, holders.stdout, "--at", BEFORE) == ROOTS


def test_a_stripped_program(build, record, tmp_path):
    program = shutil.copy(build_probed(build, "holders", "-ccopt", "-Wl,-E"), tmp_path)
    run("strip", program)
    recording = record(program)
    roots = check_holders(recording.directory, recording.stdout, "--at", BEFORE)
    assert {name: root for name, root in roots.items() if "_root" not in ROOTS[name][1]}.items() < (
        ROOTS.items())


def test_a_process_in_gdb_and_its_core(build, tmp_path):
    core, output = tmp_path / "core", tmp_path / "output"
    result = gdb("break look_here", f"run >{output}", "provenance census --json", f"gcore {core}",
                 "delete", "continue", args=[build_probed(build, "holders")])
    assert check_holders(core, output.read_text()) == ROOTS
    assert documents(result.stdout)[0]["types"] == query("census", core)["types"]


@pytest.mark.skipif(not is_ocaml_5(), reason="fibers and domains came with OCaml 5")
def test_fibers_and_domains(build, record):
    recording = record(build_probed(build, "multicore"))
    answers = ask_about(recording.directory, "retainers", sightings(recording.stdout), 1,
                        "--at", BEFORE)
    assert {name: root_of(answer) for name, answer in answers.items()} == {
        "orphan": ("global", "Multicore.orphan"),
        "continuation": ("global", "Multicore.paused"),
        "domain": ("stack", "domain 2"),
        "local": ("c-root", "Domain.DLS of domain 2"),
        "parent": ("stack", "the main thread"),
        "fiber": ("stack", "the main thread")}
    for name in "domain", "parent":
        place = answers[name]["paths"][0]["root"]["place"]
        assert place["line"] == line_of("multicore", f"{name} held")
    step = answers["continuation"]["paths"][0]["steps"][-2]
    assert (step["type"], step["place"]["line"]) == (
        "continuation", line_of("multicore", "continuation held"))


@pytest.fixture(scope="module", params=[1, 2, 3])
def graphs(build, record, request):
    return record(build_probed(build, "graphs"), request.param)


@pytest.mark.parametrize("moment", [BEFORE, AFTER])
def test_retained_is_reachable_words(graphs, moment):
    roots = query("roots", graphs.directory, "--at", moment)["roots"]
    retained = {root["name"]: root["retained"] for root in roots}
    truth = figures(graphs.stdout, "reachable")
    assert len(truth) == 2
    assert {name: retained[f"Graphs.{name}"] / WORD for name in truth} == truth


def test_a_stack_retains_once_what_it_alone_holds(build, record):
    recording = record(build_probed(build, "frames"))
    truth = figures(recording.stdout, "reachable")
    answer = query("roots", recording.directory, "--at", BEFORE)
    stack = answer["roots"][0]
    # Five more refs of two words each, less the pair that was measured.
    assert (stack["kind"], stack["retained"] / WORD) == ("stack", truth["stack"] + 5 * 2 - 3)
    assert 0 <= answer["shared"]["bytes"] / WORD - truth["shared"] < 100
    folded = provenance("export", recording.directory, "--at", BEFORE, "--format", "folded",
                        "--by", "retainer", "-o", "-").stdout
    assert f"(shared between roots);block:tag0:large {truth['shared'] * WORD}\n" in folded


def test_gc_stat(graphs, tmp_path):
    objects = tmp_path / "objects.jsonl"
    answers = ask_all(graphs.directory, {"stats": "stats", "census": "census"}, "--at", AFTER)
    truth = figures(graphs.stdout, "stat")
    assert answers["stats"]["counters"] == {
        **truth, "minor_words": truth["minor_words"] + STAT_WORDS}
    provenance("export", graphs.directory, "--at", AFTER, "--format", "jsonl", "-o", objects)
    records = [json.loads(line) for line in objects.read_text().splitlines()]
    assert {record["address"] for record in records} >= {
        referent["address"] for record in records for referent in record.get("referents", ())}
    large = is_ocaml_5() * sum(record["record"] == "object" and record["size"] > LARGEST_POOLED
                               for record in records)
    census = answers["census"]
    assert census["objects"] == truth["live_blocks"] + STAT_BLOCKS
    assert census["bytes"] - answers["stats"]["external_bytes"] == WORD * (
        truth["live_words"] + STAT_WORDS - large * LARGE_HEAD_WORDS)


def test_a_global_has_its_own_name_or_none(build, record):
    target = record(build("ocaml/globals.ml")).directory
    roots = query("roots", target, "--at", "exit", "--limit", 999)["roots"]
    named = {root["name"].removeprefix("Globals."): f"inspect {root['address']}" for root in roots
             if root["name"].startswith("Globals.")}
    for name, answer in ask_all(target, named, "--at", "exit").items():
        assert f'"{name}"' in answer["preview"]
    assert set(named) >= {"branch", "p1", "q1", "r2", "a1", "a2", "matched", "tried", "piped",
                          "cell", "holder", "projected", "(|>.)", "local", "looped",
                          "Inner.member", "Made"}


def test_bigarrays_count_their_data(build, record):
    target = record(build("ocaml/buffers.ml")).directory
    answers = ask_all(target, {"census": "census", "sites": "sites --allocated --exact --type "
                               "bigarray", "path": "retainers bigarray_data@1"})
    each, block = 100_000, 7 * WORD
    types = {row["type"]: row for row in answers["census"]["types"]}
    assert (types["bigarray"]["objects"], types["bigarray"]["bytes"]) == (
        602, 600 * each + 602 * block)
    assert each <= types["bigarray_data"]["bytes"] <= each + 4096
    assert root_of(answers["path"]) == ("global", "Buffers.views")
    site = answers["sites"]["sites"][0]
    assert site["line"] == line_of("buffers", "make") and site["objects"] == 601
    assert site["bytes"] == 601 * (block + each)


@pytest.mark.parametrize("flags", [(), ("-compact",)])
def test_the_heap_is_right_or_partial_at_every_instruction(build, tmp_path, flags):
    script = tmp_path / "steps.gdb"
    script.write_text("""
        while $pc != look_here
          provenance census --json
          stepi
          if $pc == caml_garbage_collection
            finish
          end
        end""")
    censuses = documents(gdb("break look_here", "run", "finish", f"source {script}",
                             args=[build_probed(build, "running", *flags)]).stdout)
    cells = [row["objects"] for census in censuses if not census["partial"]
             for row in census["types"] if row["type"] == "block:tag0:size3"]
    assert len(cells) > 0.97 * len(censuses) > 200
    assert cells == sorted(cells) and cells[-1] == cells[0] + 4
