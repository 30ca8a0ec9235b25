"""Queries in GDB about the present stop: on a replay, a live process and a core."""
import os
import shutil

import pytest

from gdb_session import by_hand, transcript, value
from harness import EXTENSION, documents, query, replay

MODULES = 500
ARGUMENTS = (str(MODULES), "123")


@pytest.fixture(scope="module")
def modules(build):
    return build("Modules.hs", "-optc-g")


@pytest.fixture(scope="module")
def recording(record, modules):
    return record(modules, *ARGUMENTS)


def in_gdb(*commands, args=()):
    return transcript("gdb", "-x", EXTENSION, *args, commands=commands)


def live(program, *commands):
    return in_gdb("break *look_here", f"run {' '.join(ARGUMENTS)} > /dev/null", *commands,
                  args=[program])[2:]


def document(output):
    [found] = documents(output)
    return found


QUESTIONS = ["print/x $rdi & ~7", "provenance census --json", "provenance inspect $rdi --json",
             "find-retainer $rdi --json", "find-retainer $rdi"]


def check_answers(out):
    census, inspected, retainers = map(document, out[1:4])
    assert {row["type"]: row["objects"] for row in census["types"]}["Main.Module"] == MODULES
    assert (inspected["address"], inspected["type"]) == (value(out[0]), "Main.Module")
    assert retainers["live"] and retainers["paths"][0]["steps"][-1]["address"] == value(out[0])
    assert "Main.Module" in out[4]


def test_on_a_replay(recording):
    out = by_hand(recording, *QUESTIONS, at="break:look_here")
    check_answers(out)
    assert document(out[1]) == query("census", recording.directory, "--at", "break:look_here")


@pytest.mark.parametrize("flag", ["-optc-g", "-threaded"])
def test_on_a_live_process(build, flag):
    out = live(build("Modules.hs", flag), *QUESTIONS, "continue")
    check_answers(out)
    assert "exited normally" in out[-1]


def test_on_a_core(modules, tmp_path):
    # The runtime would otherwise reserve a terabyte, all of which gcore writes.
    in_gdb("set exec-wrapper prlimit --as=400000000", "break *look_here",
           f"run {' '.join(ARGUMENTS)}", f"gcore {tmp_path}/core", args=[modules])
    out = in_gdb(*QUESTIONS, "provenance trace $rdi", args=[modules, tmp_path / "core"])
    check_answers(out)
    assert "provenance record" in out[-1]


@pytest.mark.parametrize("where", ["live", "replay"])
def test_an_object_may_be_any_expression(modules, recording, where):
    expressions = ["$rdi", "'$rdi'", "object", "(char *) $rdi + 8", "$saved", "$"]
    commands = ["frame", "set $saved = $rdi", "print/x $rdi & ~7",
                *(f"provenance inspect {text} --json" for text in expressions),
                "up", "provenance inspect $saved --json", "frame",
                "set language unknown", "provenance inspect $saved + 1 --json", "show language"]
    out = (live(modules, *commands) if where == "live"
           else by_hand(recording, *commands, at="break:look_here"))
    found = [answer["address"] for text in out for answer in documents(text)]
    assert found == [value(out[2])] * (len(expressions) + 2)
    assert out[-4].startswith("#1") and '"unknown"' in out[-1]


def test_a_query_never_changes_the_process(modules):
    changes = ["$rdi = 0", "$rdi++", "*(long *)$rsp |= 1", "(long)malloc(8)"]
    state = "print {$rdi, *(long *)$rsp}"
    out = live(modules, state, *(f"provenance inspect {text}" for text in changes), state,
               "show may-call-functions")
    assert all("would change the program" in text for text in out[1:4])
    assert "no function calls" in out[4]
    assert value(out[0]) == value(out[5]) and out[6].endswith("on.")


def test_answers_follow_the_process(modules):
    count = "provenance objects Main.Module --json"
    out = live(modules, count, "run 77 1", count, "set var *(long *)($rdi & ~7) = 8",
               "provenance inspect $rdi --json")
    assert [document(out[i])["total"] for i in (0, 2)] == [MODULES, 77]
    assert "error" in document(out[4])


def test_names_outside_ascii_in_the_c_locale(modules, tmp_path):
    program = shutil.copy(modules, tmp_path / "M\u00f6dules")
    out = transcript("gdb", "-x", EXTENSION, program, env={**os.environ, "LC_ALL": "C"},
                     commands=["break *look_here", "run 9 1", "provenance inspect $rdi",
                               "provenance inspect 16"])
    assert "Main.Module" in out[2] and "0x10" in out[3]


def error_code(output):
    found = document(output)["error"]
    assert output.endswith(found["message"])
    return found["code"]


def test_loading_twice_with_no_target():
    out = in_gdb(f"source {EXTENSION}", "provenance", "help find-retainer",
                 "provenance trace --help", "provenance census --json", "provenance censsus",
                 "provenance inspect --json", "complete provenance cen")
    assert out[0] == ""
    assert all(f"provenance {name} --" in out[1] for name in ("census", "trace", "goto", "follow"))
    assert "Usage: provenance retainers" in out[2] and "--timeline" in out[3]
    assert error_code(out[4]) == "no-target"
    assert "Did you mean `census`?" in out[5]
    assert error_code(out[6]) == "usage"
    assert out[7] == "provenance census"


def test_a_program_that_is_not_haskell(build, record):
    program = build("by_hand.c")
    out = in_gdb("start", "provenance census --json", args=[program])
    assert error_code(out[1]) == "no-runtime"
    out = by_hand(record(program, "count", status=7), "provenance trace $rdi --json",
                  "provenance trace $rdi --timeline gdb --json", at="break:main")
    assert [error_code(text) for text in out] == ["no-runtime"] * 2


def test_failures_say_what_to_do(modules, recording):
    out = live(modules, *(f"provenance {text} --json" for text in (
        "sites", "trace $rdi --timeline direct", "goto $rdi", "follow $rdi")))
    assert [error_code(text) for text in out] == ["no-recording"] * 4

    out = by_hand(recording, "provenance inspect 1 +* --json", "provenance inspect 0x10 --json",
                  "provenance inspect Module --json", "provenance inspect $rdi",
                  at="break:look_here")
    assert [error_code(text) for text in out[:3]] == ["not-an-object"] * 2 + ["ambiguous"]
    assert "GDB cannot evaluate `1 +*`" in out[0] and "Main.Module" in out[3]
    replay(recording.directory, "provenance inspect 0x10", at="break:look_here", status=1)


def test_an_exception_in_a_callback_is_raised_afterwards(modules):
    out = live(modules, "python from provenance_gdb import target; read = target.read",
               "python target.read = lambda address, size: 1 // 0", "provenance census",
               "python target.read = read", "provenance objects Main.Module --json")
    assert out[2].startswith("The query failed: ") and out[2].endswith("by zero")
    assert document(out[4])["total"] == MODULES
