"""`sites`, `calls --by bytes` and `stats` on OCaml, against the program's sums and Gc.Memprof."""
import math

import pytest

from harness import query, run
from ocaml_probe import WORD, figures, line_of

ROUNDS, RATE = 20000, 0.01
AT = "--at", "exit"
BIGARRAY = 20_000 + 7 * WORD
# By the mark on its line: the bytes of one object, how many are made, and how many are kept.
SITES = {
    "tree": (4 * WORD, 15 * ROUNDS, 0),
    "pair": (4 * WORD, ROUNDS, ROUNDS),
    "cell": (3 * WORD, ROUNDS, ROUNDS),
    "text": (8 * WORD, ROUNDS, 2000),
    "queue": (3 * WORD, ROUNDS, 2000),
    "table": (4 * WORD, 1000, 1000),
    "direct": (500 * WORD, ROUNDS // 50, ROUNDS // 200),
    "direct cell": (3 * WORD, ROUNDS // 200, ROUNDS // 200),
    "bigarray": (BIGARRAY, ROUNDS // 1000, ROUNDS // 1000),
}


@pytest.fixture(scope="module")
def program(build):
    return build("ocaml/sites.ml")


@pytest.fixture(scope="module")
def target(program, record):
    return record(program, ROUNDS).directory


def by_mark(document):
    lines = {site["line"]: site for site in document["sites"] if site["file"] == "sites.ml"}
    return {mark: lines[line] for mark in SITES if (line := line_of("sites", mark)) in lines}


def test_exact_live_sites(target):
    document = query("sites", target, *AT, "--exact")
    assert document["exact"] and not document["partial"]
    assert {mark: (site["objects"], site["bytes"]) for mark, site in by_mark(document).items()} == {
        mark: (kept, kept * size) for mark, (size, _, kept) in SITES.items() if kept}
    assert sum(site["bytes"] for site in document["sites"]) == document["bytes"]
    growing = {suspect["line"] for suspect in document["suspects"]}
    assert line_of("sites", "pair") in growing and line_of("sites", "text") not in growing


def test_live_bytes_over_time_are_what_a_walk_finds(target):
    points = query("sites", target, *AT, "--exact")["over_time"]["points"][:-1]
    assert len(points) > 3
    for point in points[::3]:
        walked = query("census", target, "--at", f"gc:{point['gc']}")["bytes"]
        assert point["bytes"] == pytest.approx(walked, rel=0.15)


@pytest.mark.parametrize("prefix, options", [("made", ["--allocated"]), ("live", [])])
def test_samples_agree_with_memprof(program, target, prefix, options):
    samples = figures(run(program, ROUNDS, RATE).stdout, prefix)
    sites = by_mark(query("sites", target, *AT, *options))
    compared = 0
    for mark, site in sites.items():
        theirs = samples.get(str(line_of("sites", mark)), 0)
        if mark == "bigarray" or theirs < 100:
            continue
        compared += 1
        size, made, kept = SITES[mark]
        ours = site["bytes_high"] - site["bytes_low"]
        assert abs(site["bytes"] - size * (made if options else kept)) <= ours
        assert abs(site["bytes"] - theirs * WORD / RATE) <= (
            ours + 4 * math.sqrt(theirs) * WORD / RATE)
    assert compared >= 4


def test_calls_by_bytes(target):
    functions = {row["function"]: row for row in query("calls", target, *AT)["functions"]}
    made = {mark: size * count for mark, (size, count, _) in SITES.items()}
    assert functions["Sites.tree"]["self_bytes"] == pytest.approx(made["tree"], rel=0.05)
    assert functions["Sites.window"]["inclusive_bytes"] == pytest.approx(
        made["text"] + made["queue"], rel=0.2)
    assert functions["Sites.work"]["inclusive_bytes"] == pytest.approx(sum(made.values()), rel=0.01)


def test_the_history_has_each_collection(target):
    stats = query("stats", target, *AT)
    counters, rows = stats["counters"], stats["history"]
    assert [row["gc"] for row in rows] == list(range(1, stats["collections"] + 1))
    assert sum(not row["major"] for row in rows) == counters["minor_collections"]
    assert sum(row["compaction"] for row in rows) == counters["compactions"] > 0
    assert sum(row["copied_bytes"] for row in rows) == counters["promoted_words"] * WORD
