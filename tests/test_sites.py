"""`sites` and `calls`, against a program that counts its own objects."""
import re
from typing import NamedTuple

import pytest

from harness import TESTPROGS, documents, provenance, query, replay

AT = "--at", "break:look_here"
RUNS = {
    "plain": ((), 1, ()),
    "compacting": ((), 1, ("-c", "-A64k")),
    "three": ((), 1, ("-G3", "-A64k")),
    "parallel": (("-threaded", ), 3, ("-N3", "-A64k"))}


class Truth(NamedTuple):
    made: int
    kept: int
    bytes: int


@pytest.fixture(scope="module")
def counted(build, record):
    def recording(rounds, run="plain"):
        flags, threads, options = RUNS[run]
        made = record(build("Sites.hs", *flags), rounds // threads, threads, "+RTS", *options)
        rows = (line.split() for line in made.stdout.splitlines()[:-1])
        return made.directory, {f"Main.{name}": Truth(*map(int, rest)) for name, *rest in rows}

    return recording


def by_function(document, key):
    totals = {}
    for site in document["sites"]:
        totals[site["function"]] = totals.get(site["function"], 0) + site[key]
    return totals


@pytest.mark.parametrize("run", RUNS)
def test_exact_equals_the_programs_own_count(counted, run):
    directory, truth = counted(9000, run)
    result = provenance("sites", directory, "--type", "Cell", "--exact", "--json", *AT)
    document, = documents(result.stdout)
    assert re.search(r"Tracing \d+ objects will take about \d+ s", result.stderr)
    assert document["exact"] and not document["partial"]
    assert by_function(document, "objects") == {
        name: truth[name].kept for name in ("Main.common", "Main.rare")}
    assert all(site["bytes_low"] == site["bytes"] == site["bytes_high"]
               for site in document["sites"])


def test_exact_covers_the_whole_heap_with_its_arrays(counted):
    directory, truth = counted(9000)
    document = query("sites", directory, "--exact", *AT)
    census = query("census", directory, *AT)
    assert (document["samples"], document["bytes"]) == (census["objects"], census["bytes"])
    assert sum(site["bytes"] for site in document["sites"]) == census["bytes"]
    found = by_function(document, "bytes")
    assert {name: found.get(name, 0) for name in truth} == {
        name: each.bytes for name, each in truth.items()}


def test_allocated_has_the_dead_too(counted):
    directory, truth = counted(9000, "three")
    document = query("sites", directory, "--type", "Cell", "--exact", "--allocated", *AT)
    sites = {site["function"]: site for site in document["sites"]}
    assert {name: site["objects"] for name, site in sites.items()} == {
        name: truth[name].made for name in ("Main.common", "Main.rare", "Main.wasted")}
    assert sites["Main.wasted"]["churn"] > 0.99 and sites["Main.wasted"]["lifetime"]["median"] == 0
    assert sites["Main.common"]["churn"] == 0 and sites["Main.common"]["lifetime"] is None
    assert sites["Main.common"]["live_bytes"] == truth["Main.common"].bytes


def test_intervals_cover_the_truth_about_95_percent_of_the_time(counted):
    directory, truth = counted(40000)
    seeds = range(1, 81)
    script = "".join(f"sites --samples 300 --seed {seed} --json\n" for seed in seeds)
    answers = documents(provenance("shell", directory, *AT, input=script).stdout)
    assert len(answers) == len(seeds) and all(250 < each["samples"] <= 300 for each in answers)
    names = "Main.common", "Main.rare", "Main.large", "Main.pinned"
    found = [(site, truth[site["function"]].bytes) for answer in answers for site in answer["sites"]
             if site["function"] in names and site["samples"] > 2
             and site["types"][0]["type"] != "Main.Bytes"]
    covered = sum(site["bytes_low"] <= actual <= site["bytes_high"] for site, actual in found)
    assert len(found) > 3 * len(seeds) and 0.88 <= covered / len(found) <= 0.998
    for name in "Main.common", "Main.large":
        mean = sum(by_function(answer, "bytes")[name] for answer in answers) / len(seeds)
        assert mean == pytest.approx(truth[name].bytes, rel=0.04)


def test_a_seed_repeats_and_a_type_gets_all_the_samples(counted):
    directory, truth = counted(40000)
    script = "".join(f"sites --type Bytes --samples 50 --seed {n} --json\n" for n in (5, 5, 6))
    first, again, other = documents(provenance("shell", directory, *AT, input=script).stdout)
    assert first == again != other and first["samples"] == 50 and not first["exact"]
    assert first["objects"] == truth["Main.large"].kept + truth["Main.pinned"].kept


def test_an_example_traces_to_its_site(counted):
    directory, _ = counted(40000)
    for site in query("sites", directory, *AT)["sites"][:3]:
        blame = query("trace", directory, site["example"], *AT)["blame"]
        assert (blame["function"], blame["line"]) == (site["function"], site["line"])
    for site in query("sites", directory, "--by", "pc", *AT)["sites"][:2]:
        allocation = query("trace", directory, site["example"], *AT)["allocation"]
        assert (allocation["pc"], allocation["stack"]) == (site["pc"], site["stack"])


def test_what_keeps_growing_is_a_suspect_and_a_warm_cache_is_not(build, record):
    leaking, sound = (query("sites",
                            record(build("Service.hs"), mode, 200000).directory, "--at", "gc:100")
                      for mode in ("leaking", "sound"))
    assert leaking["suspects"][0]["function"] == "Main.main" and sound["suspects"] == []
    series = leaking["over_time"]
    assert len(series["points"]) >= 8 and series["types"][0]["type"] == "Data.Map.Internal.Bin"
    middle = series["points"][len(series["points"]) // 2]
    live = query("census",
                 record(build("Service.hs"), "leaking", 200000).directory, "--at",
                 f"gc:{middle['gc']}")
    assert middle["bytes"] == pytest.approx(live["bytes"], rel=0.15)


def test_calls(counted):
    directory, truth = counted(40000)
    document = query("calls", directory, "--by", "bytes", "--type", "Cell", *AT)
    functions = {each["function"]: each for each in document["functions"]}
    for name in "Main.common", "Main.wasted":
        assert functions[name]["self_bytes"] == pytest.approx(24 * truth[name].made, rel=0.15)
    caller, = functions["Main.common"]["callers"]
    assert caller["bytes"] == functions["Main.common"]["inclusive_bytes"]
    work = functions[caller["function"]]
    assert work["self_bytes"] == 0 and work["inclusive_bytes"] >= caller["bytes"]
    assert "Main.common" in [callee["function"] for callee in work["callees"]]
    assert "Call graph" in provenance("calls", directory, "--type", "Cell", *AT).stdout


def test_in_gdb_the_session_stays_where_it_was(counted):
    directory, truth = counted(9000)
    out = replay(directory, "when", "provenance sites --type Bytes --json", "when",
                 "info symbol $pc", at="break:look_here").stdout
    assert documents(out)[0]["objects"] == truth["Main.large"].kept + truth["Main.pinned"].kept
    before, after = re.findall(r"event: \d+", out)
    assert before == after and "look_here in section" in out


def test_a_compact_region_is_not_passed_off_as_traced(build, record):
    directory = record(build("Memory.hs"), "compact", "+RTS", "-T").directory
    document = query("sites", directory)
    assert document["partial"] and "compact region" in " ".join(document["warnings"])


@pytest.mark.parametrize("words, advice", [
    ("--samples 0", "from 1"), ("--exact --samples 5", "Leave out"), ("--by line", "blame or pc")])
def test_wrong_usage(counted, words, advice):
    assert advice in provenance("sites", counted(9000)[0], *words.split(), status=2).stderr


def test_thunks_are_blamed_under_a_recursive_consumer(build, record):
    directory = record(build("Lazy.hs", "-O0"), 3000).directory
    document = query("sites", directory, "--type", "String", "--exact", *AT)
    lines = (TESTPROGS / "Lazy.hs").read_text().splitlines()
    largest = document["sites"][0]
    assert largest["function"] == "Main.main" and "map show" in lines[largest["line"] - 1]
    assert largest["objects"] == 3001 * len("100000")
