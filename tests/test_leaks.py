"""Everyday leaks, in programs with no hooks, at the default moment: whose line, and which root."""
import json
import re

import pytest

from harness import TESTPROGS, ghc_since, line_ranges, provenance, query


class Leak:
    def __init__(self, name, directory):
        self.file = name + ".hs"
        self.directory = directory

    def ask(self, name, *args):
        return query(name, self.directory, *args)

    def largest_type(self):
        return self.ask("census")["types"][0]["type"]

    def path(self, subject):
        answer = self.ask("retainers", subject)
        assert answer["live"]
        return answer["paths"][0]

    def check(self, place, function, comment, exact=True):
        """The place is the line with that comment, or if not `exact` a range that has it."""
        lines = (TESTPROGS / "leaks" / self.file).read_text().splitlines()
        line, = (n for n, text in enumerate(lines, 1) if text.endswith("-- " + comment))
        assert (place["function"], place["file"]) == (function, self.file)
        if exact:
            assert (place["line"], place["last_line"]) == (line, None)
        else:
            assert place["line"] <= line <= place["last_line"]


@pytest.fixture
def leak(build, record):
    return lambda name, *args: Leak(
        name, record(build(f"leaks/{name}.hs", *line_ranges()), *args).directory)


def test_a_lazy_accumulator_in_a_map(leak):
    it = leak("Accumulator")
    thunk = it.largest_type() + "@1000"
    assert thunk.startswith("thunk:")
    answer = it.ask("trace", thunk)
    # The store is in Map.insertWith, specialised into Main, to which `count` made a tail call.
    assert (answer["allocation"]["function"], answer["allocation"]["line"]) == (None, None)
    it.check(answer["blame"], "Main.count", "leak")
    assert "Data.Map.Internal.Bin" in [step["type"] for step in it.path(thunk)["steps"]]


def test_a_field_that_captures_the_previous_record(leak):
    it = leak("Record")
    # GHC has unpacked each old record into the thunk that captured it.
    largest = it.ask("census", "--at", "gc:2")["types"][0]
    it.check(largest["place"], "Main.visit", "leak")
    path = it.ask("retainers", largest["type"], "--at", "gc:2")["paths"][0]
    assert path["objects"] == largest["objects"] and path["max_length"] > 10000
    it.check(it.ask("trace", path["example"], "--at", "gc:2")["blame"], "Main.visit", "leak")


def test_a_stream_floated_to_a_caf(leak):
    it = leak("Stream")
    root = it.path("Ticket@1000")["root"]
    assert (root["kind"], root["name"]) == ("global", "Main.serve")
    it.check(root["place"], "Main.serve", "leak")
    answer = it.ask("trace", "Ticket@1000")
    it.check(answer["blame"], "Main.ticketsFrom", "built")
    it.check(answer["forced_by"], "Main.serve", "leak")


def test_small_slices_of_big_buffers(leak):
    it = leak("Logs")
    assert it.largest_type() == "ARR_WORDS"
    blame = it.ask("trace", "ARR_WORDS@50")["blame"]
    it.check(blame, "Main.readKey", "leak", exact=False)
    assert it.path("ARR_WORDS@50")["steps"][-2]["type"].endswith("ForeignPtr.PlainPtr")
    # Later compilers unpack each ByteString onto the stack.
    assert ghc_since(9, 6) or it.path("ARR_WORDS@50")["steps"][-3]["type"].endswith("Internal.PS")
    headline = provenance("trace", it.directory, "ARR_WORDS@50").stdout.splitlines()[0]
    assert headline.endswith("was built by Main.readKey at Logs.hs:10-12, via Data.ByteString.hGet")


def test_a_line_that_may_be_only_the_first_of_several_says_so(build, record):
    answer = query("trace", record(build("leaks/Logs.hs")).directory, "ARR_WORDS@50")
    assert answer["blame"]["line"] == 10
    assert any("-g3" in warning for warning in answer["warnings"]) != (
        answer["blame"]["last_line"] == 12)


def test_a_stable_pointer_that_is_never_freed(leak):
    it = leak("Stable")
    assert it.largest_type() == "Main.Request"
    assert it.path("Request@5")["root"]["kind"] == "stable-pointer"
    answer = it.ask("trace", "Request@5")
    it.check(answer["blame"], "Main.register", "leak")
    assert answer["forced_by"] is None


def test_finished_threads_held_by_their_ids(leak):
    it = leak("Threads")
    assert it.largest_type() == "STACK"
    types = [step["type"] for step in it.path("STACK@100")["steps"]]
    # Later compilers unpack each ThreadId onto the stack.
    assert types[-3:] == ["STACK" if ghc_since(9, 6) else "GHC.Conc.Sync.ThreadId", "TSO", "STACK"]
    it.check(it.ask("trace", "STACK@100")["blame"], "Main.spawn", "leak", exact=False)


def test_a_growing_stack(leak):
    it = leak("Stack")
    assert it.largest_type() == "STACK"
    it.check(it.ask("trace", "STACK@100")["blame"], "Main.loop", "leak")
    root = it.path("Job@1000")["root"]
    assert root["kind"] == "stack"
    it.check(root["place"], "Main.loop", "leak")


def test_lazy_data_has_a_builder_and_a_forcer(leak):
    it = leak("Names")
    answer = it.ask("trace", "IS@2000")
    assert answer["allocation"]["line"] is None
    it.check(answer["blame"], "Main.describe", "built")
    # Later compilers have the caller evaluate a strict argument.
    it.check(answer["forced_by"],
             *(("Main.main", "passed") if ghc_since(9, 6) else ("Main.enrol", "inserted")))
    it.check(it.ask("trace", "Bin@2000")["blame"], "Main.enrol", "inserted")


@pytest.mark.parametrize("pattern, function", [
    ("Main.main", "Main.main"), ("Other,Main.m*n", "Main.main"), ("Main", "Main.enrol"),
    ("Names.hs", "Main.enrol"), ("Other", None)])
def test_mine_says_whose_code_to_blame(leak, pattern, function):
    blame = leak("Names").ask("trace", "Bin@2000", "--mine", pattern)["blame"]
    assert (blame and blame["function"]) == function


def test_two_long_streams_from_the_same_library_code_are_told_apart(leak, tmp_path):
    for name in "first", "second":
        (tmp_path / name).write_text("".join(f"{name} {n}\n" for n in range(3000)))
    it = leak("Lines", tmp_path / "first", tmp_path / "second")
    strings = it.ask("objects", "String", "--limit", "10000")["objects"]
    for name, function in ("first", "Main.loadFirst"), ("second", "Main.loadSecond"):
        address, = (s["address"] for s in strings if f'"{name} 2500"' in s["preview"])
        answer = it.ask("trace", address)
        it.check(answer["blame"], function, name)
        it.check(answer["forced_by"], "Main.compareAll", "forced")
        assert answer["blame"]["thunks"] > 2500
    short = it.ask("trace", address, "--thunks", "500")
    assert short["blame"] is None and "--thunks" in short["warnings"][0]


@pytest.mark.parametrize("subject", ["Ticket@1000", "Ticket"])
def test_a_path_of_constructors_gets_lines_from_its_sites(leak, subject):
    it = leak("Stream")
    assert it.path(subject)["steps"][-1]["place"] is None
    steps = it.ask("retainers", subject, "--sites")["paths"][0]["steps"]
    cell = next(step for step in steps if step["type"] == "GHC.Types.:")
    # In 9.0 the worker returns the first cell's fields, and the CAF's own code makes the cell.
    it.check(cell["place"],
             *(("Main.ticketsFrom", "built") if ghc_since(9, 6) else ("Main.serve", "leak")))
    it.check(steps[-1]["place"], "Main.ticketsFrom", "built")
    assert steps[-1]["blame"] == steps[-1]["place"]
    text = provenance("retainers", it.directory, subject, "--sites").stdout
    assert "built by Main.ticketsFrom at Stream.hs:12" in text


@pytest.mark.parametrize("name",
                         ["Accumulator", "Record", "Stream", "Logs", "Stable", "Threads", "Stack"])
def test_the_first_screen_of_run_names_the_line_to_fix(build, tmp_path, name):
    lines = (TESTPROGS / "leaks" / f"{name}.hs").read_text().splitlines()
    line, = (n for n, text in enumerate(lines, 1) if text.endswith("-- leak"))
    program = build(f"leaks/{name}.hs", *line_ranges())
    out = provenance("run", "-o", tmp_path / "run", "--", program).stdout
    screen = out[out.index("What fills the heap"):].splitlines()
    assert len(screen) <= 30 and any(text.startswith("What retains") for text in screen)
    # A floated stream is built in one place, and held by the line to fix.
    heading = "What retains" if name == "Stream" else "  bytes "
    row = screen[max(i for i, text in enumerate(screen) if heading in text) + 1]
    if name == "Record" and ghc_since(9, 6):
        # The heap is fullest while the chain is being forced, which allocates in `welcome`.
        row = next(text for text in screen if "Main.visit" in text)
    first, last = re.search(rf"{name}\.hs:(\d+)(?:-(\d+))?", row).groups()
    assert int(first) <= line <= int(last or first)


def test_run_gives_one_document(build, tmp_path):
    result = provenance("run", "--json", "--", build("leaks/Stream.hs"), cwd=tmp_path)
    document = json.loads(result.stdout)
    assert "5000050000" in result.stderr and (tmp_path / "Stream-1.recording").is_dir()
    assert document["sites"]["sites"][0]["function"] == "Main.ticketsFrom"
    assert document["retainers"]["paths"][0]["root"]["name"] == "Main.serve"
