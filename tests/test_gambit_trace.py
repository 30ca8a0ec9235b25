"""Who allocated Gambit's objects, against the lines and the addresses that a program reports."""
import re

import pytest

from gambit_probe import SMALL_HEAP, both_ways, command, figures, line_of, moment, said
from harness import TESTPROGS, documents, provenance, query, replay, run
from ocaml_probe import ask_all

ORDERS = 1000
# By the comment on its line: the procedure, the type, and how many stay alive.
SITES = {"record": ("take-order!", "order", ORDERS), "string": ("take-order!", "string", ORDERS),
         "flonum": ("take-order!", "flonum", ORDERS), "bignum": ("take-order!", "bignum", ORDERS),
         "still": ("take-order!", "u16vector", ORDERS // 50),
         "list": ("keep!", "pair", 5 * ORDERS + ORDERS // 50), "watched": ("run", "vector", 1)}


@pytest.fixture
def origins(build, record, way):
    return record(*command(build, "origins", way), ORDERS)


def where(place):
    return place["function"], place["file"].rpartition("/")[2], place["line"]


def known(mark, function):
    return function, "origins.scm", line_of("origins", mark)


def stays(recording):
    """The collections that the program asked for, and where each left the watched vector."""
    numbers = [figures(words)["collections"] for words in said(recording.stdout, "moved")]
    return list(zip(numbers, [words[0] for words in said(recording.stdout, "at")], strict=True))


@both_ways
def test_sites_count_every_object_at_its_line(origins, way):
    answers = ask_all(origins.directory, {"live": "sites --exact --limit 999", "census": "census"},
                      "--at", moment(origins.stdout, "last"))
    assert answers["live"]["exact"] and not answers["live"]["partial"]
    assert sum(site["bytes"] for site in answers["live"]["sites"]) == answers["census"]["bytes"]
    found = {where(site): site["objects"] for site in answers["live"]["sites"] if site["line"]}
    for mark, (function, _, count) in SITES.items():
        assert found[known(mark, function)] == count, mark
    # The interpreter also keeps a vector of the variables.
    assert found[known("closure", "make-adder")] == ORDERS * (1 if way == "compiled" else 2)


@both_ways
def test_every_way_to_allocate_and_objects_that_are_shrunk(build, record, way):
    rounds, source = 200, (TESTPROGS / "gambit/variety.scm").read_text().splitlines()
    recording = record(*command(build, "variety", way), rounds)
    answer = query("sites", recording.directory, "--exact", "--limit", 999, "--at", "exit")
    assert answer["exact"] and not answer["partial"]
    found = {site["line"]: site["objects"] for site in answer["sites"]
             if site["function"] == "one-round"}
    marked = {n: int(mark[1]) * rounds for n, line in enumerate(source, 1)
              if (mark := re.search(r" ; (\d+)$", line))}
    assert len(marked) > 9 and {n: found.get(n) for n in marked} == marked


@pytest.mark.parametrize("way", ["compiled"])
def test_garbage_is_counted_where_it_was_allocated(origins):
    answer = query("sites", origins.directory, "--allocated", "--exact", "--type", "s8vector",
                   "--at", "exit")
    (site,) = answer["sites"]
    assert where(site) == known("garbage", "take-order!") and site["objects"] == ORDERS
    assert site["bytes"] == sum(8 + (200 + i % 99 + 7) // 8 * 8 for i in range(ORDERS))


@both_ways
def test_trace_gives_the_line_the_caller_and_every_move(origins):
    last, address = stays(origins)[-1]
    answers = ask_all(origins.directory, {
        "watched": f"trace {address}", "record": "trace order@500", "still": "trace u16vector@3",
        "flonum": "sites --type flonum"}, "--at", f"gc:{last}")
    for mark in "watched", "record", "still":
        assert where(answers[mark]["blame"]) == known(mark, SITES[mark][0])
    assert known("caller", "run") in [
        where(place) for place in answers["record"]["allocation"]["stack"] if place["line"]]
    assert answers["still"]["moves"] == []
    assert {move["kept_by"]["field"] for move in answers["record"]["moves"]} <= {"car"}
    watched = answers["watched"]
    assert [(move["gc"], move["to"]) for move in watched["moves"]][-3:] == stays(origins)
    assert said(origins.stdout, "checkpoint")[0][0] in [move["from"] for move in watched["moves"]]
    assert all(move["kept_by"] for move in watched["moves"])


@pytest.mark.parametrize("way", ["interpreted"])
def test_a_tail_call_that_left_no_trace_is_said_to_be_inside_the_interpreter(origins):
    answer = query("trace", origins.directory, "order@1", "--at", "exit")
    assert answer["allocation"]["function"] == "(inside the interpreter)"
    assert answer["allocation"]["line"] is None and "tail call" in answer["warnings"][0]


@pytest.mark.parametrize("way", ["compiled"])
@pytest.mark.parametrize("timeline", ["direct", "gdb"])
def test_goto_and_follow_in_gdb(origins, timeline):
    first = said(origins.stdout, "checkpoint")[0][0]
    addresses = [first, *(address for _, address in stays(origins))]
    output = replay(origins.directory,
                    *(f"provenance {words} --timeline {timeline} --json" for words in [
                        f"goto {first}", *(f"follow {each}" for each in addresses[:3]),
                        f"trace {addresses[3]}"]), at="break:checkpoint").stdout
    arrival, *moves, trace = documents(output)
    assert where(arrival["allocation"]) == where(trace["allocation"]) == known("watched", "run")
    assert [(each["move"]["gc"], each["move"]["to"]) for each in moves] == stays(origins)
    assert {each["move"]["kept_by"]["root"]["kind"] for each in moves} == {"stack"}


@pytest.mark.parametrize("way", ["compiled"])
def test_garbage_is_told_from_what_is_live_and_followed_to_its_death(origins):
    at = "break:take-order!:3"
    made = query("sites", origins.directory, "--allocated", "--exact", "--type", "s8vector",
                 "--at", at)
    assert made["sites"][0]["objects"] == 2
    provenance("export", origins.directory, "--format", "events", "--type", "s8vector", "--exact",
               "--allocated", "--at", at, "-o", origins.directory.parent / "events")
    events = (origins.directory.parent / "events").read_text()
    address = events.split('"address":')[1].split('"')[1]
    reason, fate = documents(replay(origins.directory, f"find-retainer {address} --json",
                                    f"provenance follow {address} --json", at=at).stdout)
    assert (reason["live"], reason["reason"]) == (False, "garbage")
    assert (fate["fate"], fate["gc"]) == ("died", 1)


@pytest.mark.parametrize("stripped", [False, True])
def test_without_lines_there_is_still_the_procedure(build, tmp_path, stripped):
    program = build("gambit/origins.scm", beside=("gambit/probe.scm",))
    if stripped:
        run("strip", "-o", tmp_path / "origins", program)
        program = tmp_path / "origins"
    provenance("record", "-o", tmp_path / "run", "--", program, SMALL_HEAP, ORDERS)
    answer = query("sites", tmp_path / "run", "--at", "exit")
    assert {"keep!", "take-order!", "make-adder"} <= {site["function"] for site in answer["sites"]}
    assert {site["line"] for site in answer["sites"] if site["function"] == "keep!"} == {None}
    assert "-track-scheme" in " ".join(answer["warnings"])


@pytest.mark.parametrize("way", ["compiled"])
def test_calls_are_only_by_bytes(origins):
    functions = query("calls", origins.directory)["functions"]
    assert "take-order!" in [row["function"] for row in functions]
    for words in ["--by", "time"], ["--count", "keep!"]:
        assert query("calls", origins.directory, *words, status=1)["error"]["code"] == "unsupported"
