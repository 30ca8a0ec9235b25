"""`goto` and `follow`, on both timelines, against what the program reports about itself."""
import re

import pytest

import origins
from harness import documents, replay
from origins import build_origins


@pytest.fixture(params=["direct", "gdb"])
def ask(request):
    return lambda words: f"provenance {words} --timeline {request.param} --json"


@pytest.fixture
def run_case(build, record):
    return lambda case: record(build_origins(build), case)


def show(expression):
    return f'printf "value %#lx\\n", {expression}'


def values(output):
    return re.findall(r"^value (\w+)$", output, re.M)


def test_goto_stops_at_the_instruction_that_writes_the_header(run_case, ask):
    recording = run_case("mortal")
    first = origins.whereabouts(recording)[0][1]
    output = replay(recording.directory, show("*(long *) ($rdi & ~7)"), ask("goto $rdi"),
                    show("$pc"), "info line *$pc", f"awatch *(long *) {first}", "stepi",
                    show(f"*(long *) {first}"), at="break:look_here:2").stdout
    header, pc, written = values(output)
    assert pc == documents(output)[0]["allocation"]["pc"]
    assert f"Line {origins.SITE_LINES[origins.site(recording)]} of" in output
    assert written == header and re.search(r"^(New value|Value) =", output, re.M)


def test_goto_a_move_stops_in_the_collector(run_case, ask):
    recording = run_case("mortal")
    gc, old, new = origins.true_moves(recording)[1]
    output = replay(recording.directory, ask("goto $rdi --move 2"), "info symbol $pc",
                    ask(f"follow {old}"), at="break:look_here:2").stdout
    assert re.search(r"^evacuate \+ \d+ in section", output, re.M)
    move = documents(output)[1]["move"]
    assert (move["gc"], move["from"], move["to"]) == (gc, old, new)


def test_goto_a_move_that_there_is_not_stays_put(run_case, ask):
    output = replay(run_case("mortal").directory, show("$pc"), ask("goto $rdi --move 4"),
                    show("$pc"), at="break:look_here:2").stdout
    before, after = values(output)
    assert before == after
    assert "has moved 3 times" in documents(output)[0]["error"]["message"]


def test_follow_from_allocation_to_death(run_case, ask):
    recording = run_case("mortal")
    truth = origins.true_moves(recording)
    addresses = [truth[0][1], *(new for _, _, new in truth)]
    output = replay(recording.directory, ask("goto $rdi"),
                    *(ask(f"follow {address}") for address in addresses),
                    "provenance census --json", at="break:look_here").stdout
    *moved, died, census = documents(output)[1:]
    assert [(d["move"]["gc"], d["move"]["from"], d["move"]["to"]) for d in moved] == truth
    death = int(re.search(r"^dead 0 (\d+)", recording.stdout, re.M)[1])
    assert (died["fate"], died["gc"]) == ("died", death)
    assert "Main.Thing" not in [row["type"] for row in census["types"]]


@pytest.mark.parametrize("case", ["fresh", "array"])
def test_follow_an_object_that_dies_where_it_is(run_case, ask, case):
    recording = run_case(case)
    output = replay(recording.directory, ask("follow $rdi"), at="break:look_here").stdout
    answer, = documents(output)
    death = int(re.search(r"^dead 0 (\d+)", recording.stdout, re.M)[1])
    assert (answer["fate"], answer["gc"], answer["move"]) == ("died", death, None)


@pytest.mark.parametrize("case, visit, words", [("thunk", 2, "its value"), ("int", 1, "shared")])
def test_follow_says_when_the_value_may_outlive_the_object(run_case, ask, case, visit, words):
    output = replay(run_case(case).directory, ask("follow $rdi"), at=f"break:look_here:{visit}")
    answer, = documents(output.stdout)
    assert answer["fate"] == "died" and words in answer["note"]
