"""break: with source names. The counts are those that the source of Calls.hs implies."""
import re

import pytest

from harness import current, ghc_since, query, run


@pytest.fixture(scope="module")
def calls(build, record):
    # A small nursery, so that many heap checks fail.
    return record(build("Calls.hs"), "+RTS", "-A16k").directory


def failure(directory, place):
    return query("census", directory, "--at", "break:" + place, status=1)["error"]


@pytest.mark.parametrize("name, count", [
    ("Main.handle", 3000), ("Main.$whandle", 3000), ("$whandle", 3000), ("Callees.handle", 2),
    ("total", 3), ("Callees.(</>)", 1), ("step", 11), ("Main.depth", 5001), ("$wdepth", 5001),
    ("Main.go", 21), ("Main.main", 1), (current("GHC.IO.Handle.Text.hPutStr2"), 11),
    ("Callees.$fDrawnShape_$cdraw", 3)])
def test_each_call_counts_once(calls, name, count):
    assert f"is called {count} time" in failure(calls, f"{name}:{count + 1}")["message"]


def test_the_heap_is_that_of_the_call(calls):
    document = query("census", calls, "--at", "break:Main.handle:2500")
    assert not document["partial"] and not document["warnings"]
    assert [row["objects"] for row in document["types"] if row["type"] == "Main.Item"] == [2499]


@pytest.mark.parametrize("name, code, words", [
    ("handle", "ambiguous", ["Main.handle", "Callees.handle"]),
    ("Callees.show", "ambiguous", ["$fShowShape_$cshow", "$fShowColour_$cshow"]),
    ("Callees.draw", "ambiguous", ["$fDrawnShape_$cdraw", "Callees_draw_info"]),
    ("Main.hadnle", "no-such-moment", ["Did you mean", "Main.handle"]),
    ("Main.total", "no-such-moment", ["Did you mean Callees.total?"]),
    ("hPutStr", "no-such-moment",
     [current("GHC.IO.Handle.Text.hPutStr" + ("" if ghc_since(9, 6) else "2"))]),
    ("double", "no-such-moment", ["inlined it away"])])
def test_a_name_that_gives_no_place(calls, name, code, words):
    error = failure(calls, name)
    assert error["code"] == code and all(word in error["message"] for word in words)


def test_a_name_that_is_taken_otherwise_says_so(calls):
    warning, = query("census", calls, "--at", "break:main", status=1)["warnings"]
    assert "write Main.main" in warning
    warning, = query("census", calls, "--at", "break:itos")["warnings"]
    assert current("GHC.Show.itos") in warning


def test_a_function_known_only_to_dwarf(build, record):
    program = build("Calls.hs", "-O0")
    assert not re.search(r"Main_\w*(handle|double)", run("nm", program).stdout)
    for name in ("Main.handle", "double"):
        error = failure(record(program).directory, name + ":3001")
        assert "is called 3000 times" in error["message"]


def test_without_dwarf_only_symbols_are_known(build, record):
    directory = record(build("Calls.hs", "-g0")).directory
    assert "is called 3 times" in failure(directory, "Callees.total:4")["message"]
    assert "without -g" in failure(directory, "Main.double")["message"]
