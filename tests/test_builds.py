"""Each flavour of GHC's runtime system and each collector, and the builds that are refused."""
import shutil

import pytest

import origins
from harness import documents, ghc_version, provenance, query, replay

AT = "--at", "break:look_here"
COLLECTORS = {"copying": (), "compacting": ("-c",), "nonmoving": ("--nonmoving-gc",)}
FLAVOURS = {
    "plain": (),
    "threaded": ("-threaded",),
    "debug": ("-debug",),
    "prof": ("-prof",),
    "threaded-prof": ("-threaded", "-prof"),
    "dynamic": ("-dynamic",),
    "threaded-pie": ("-threaded", "-dynamic", "-fPIE", "-pie"),
    "threaded-debug-dynamic": ("-threaded", "-debug", "-dynamic"),
    "static": ("-optl-static", "-optl-pthread")}


def cells():
    """GHC's own profiling runtime does not support the nonmoving collector."""
    return [(flavour, collector) for flavour in FLAVOURS for collector in COLLECTORS
            if not ("prof" in flavour and collector == "nonmoving")]


@pytest.mark.parametrize("flavour, collector", cells())
def test_the_three_main_queries(build, record, flavour, collector):
    threads = 2 if "threaded" in flavour else 1
    recording = record(build("Sites.hs", *FLAVOURS[flavour]), 6000 // threads, threads, "+RTS",
                       "-A64k", *COLLECTORS[collector], *["-N2"] * (threads - 1))
    rows = (line.split() for line in recording.stdout.splitlines()[:2])
    truth = {f"Main.{name}": int(kept) for name, _, kept, _ in rows}
    profile = query("sites", recording.directory, "--type", "Cell", "--exact", *AT)
    assert profile["exact"] and not profile["partial"], profile["warnings"]
    assert {site["function"]: site["objects"] for site in profile["sites"]} == truth
    for site in profile["sites"]:
        trace = query("trace", recording.directory, site["example"], *AT)
        assert trace["allocation"]["function"] == site["function"] and trace["moves"]
        assert "Main.work" in [frame["function"] for frame in trace["allocation"]["stack"]]
    merged = query("retainers", recording.directory, "Cell", *AT)
    assert merged["objects"] == sum(truth.values()) and not merged["partial"]
    assert {path["root"]["kind"] for path in merged["paths"]} == {"stack"}


@pytest.mark.parametrize("flags, options", [
    (("-prof",), ()), ((), ("--nonmoving-gc",)), (("-threaded",), ("--nonmoving-gc", "-N2"))])
@pytest.mark.parametrize("case", ["slid", "array", "pinned"])
def test_moves_are_those_that_the_program_saw(build, record, flags, options, case):
    recording = record(origins.build_origins(build, *flags), case, "+RTS", *options)
    output = replay(recording.directory, "provenance trace $rdi --json",
                    "provenance trace $rdi --timeline gdb --json", at="break:look_here").stdout
    direct, by_gdb = documents(output)
    origins.check_trace(direct, recording)
    assert (by_gdb["allocation"], by_gdb["moves"]) == (direct["allocation"], direct["moves"])


@pytest.mark.parametrize("flags", [(), ("-threaded",), ("-threaded", "-dynamic")])
def test_a_cell_that_the_nonmoving_collector_reuses_is_not_taken_for_its_last_holder(
        build, record, flags):
    recording = record(build("Swept.hs", *flags), "+RTS", "--nonmoving-gc", "-A64k")
    assert int(recording.stdout.split()[0]) > 1000, "too few addresses were used twice"
    profile = query("sites", recording.directory, "--type", "Link", "--exact", *AT)
    assert [(site["function"], site["objects"]) for site in profile["sites"]] == [
        ("Main.second", 20000)]
    for number in 1, 7000, 20000:
        trace = query("trace", recording.directory, f"Link@{number}", *AT)
        assert trace["allocation"]["function"] == "Main.second"


@pytest.mark.parametrize("flags", [("-dynamic",), ("-prof",), ("-threaded", "-dynamic")])
def test_a_heap_overflow_with_the_compactor_that_it_turns_on(build, record, flags):
    recording = record(build("Modules.hs", *flags), 300000, 1231, "+RTS", "-M12m", status=251)
    answer = query("trace", recording.directory, "Module@1000")
    assert (answer["moment"], answer["moment_details"]["cause"]) == ("stop", "heap overflow")
    assert answer["blame"]["function"] in ("Main.fromParser", "Main.fromCache")
    assert any(move["kept_by"] is None for move in answer["moves"])


def test_dynamic_code_stopped_anywhere_keeps_what_it_holds(build, record):
    directory = record(build("Running.hs", "-dynamic", "-fPIE", "-pie"), 1, 5000).directory
    steps = ["provenance census --json", "stepi"] * 150
    found = documents(replay(directory, *steps, at="break:look_here:2").stdout)
    live = [{row["type"]: row["objects"] for row in census["types"]} for census in found]
    assert len(live) == 150 and {each["Main.Entry"] for each in live} == {50}
    counts = [each["Main.Cell"] for each in live]
    assert {later - earlier for earlier, later in zip(counts, counts[1:])} == {0, 1}


@pytest.fixture(scope="module")
def unknown_version(build, record, tmp_path_factory):
    """The program, claiming to be of a version that does not exist."""
    program, own = build("Modules.hs"), ghc_version()
    claimed = "7" + own[1:]
    other = shutil.copy(program, tmp_path_factory.mktemp("version"))
    with open(other, "wb") as file:
        file.write(program.read_bytes().replace(f"{own}\0".encode(), f"{claimed}\0".encode()))
    return record(other, 3000, 1231).directory, claimed, own.rpartition(".")[0]


def test_an_unknown_version_is_read_only_on_request_and_marked(unknown_version):
    directory, claimed, series = unknown_version
    for words in ("census",), ("trace", "Module@1"), ("sites", "--samples", "50"):
        answer = query(words[0], directory, *words[1:], "--assume-layout", series)
        assert answer["assumed_layout"] == ghc_version() and claimed in answer["warnings"][-1]
        error = query(words[0], directory, *words[1:], status=1)["error"]
        assert error["code"] == "unsupported" and f"GHC {claimed}" in error["message"]
    text = provenance("objects", directory, "Module", f"--assume-layout={series}").stdout
    assert "3,000" in text and f"The layout of {ghc_version()} is assumed" in text
    asked = f"provenance trace $rdi --json --assume-layout {series}"
    output = replay(directory, asked, asked + " --timeline gdb", "provenance census --json",
                    at="break:look_here", status=None).stdout
    *marked, refused = documents(output)
    assert [each["assumed_layout"] for each in marked] == [ghc_version()] * 2 and "error" in refused


def test_a_layout_that_does_not_fit_is_refused(unknown_version):
    directory, _, series = unknown_version
    for other in {"9.0", "9.6", "9.10"} - {series}:
        error = query("census", directory, "--assume-layout", other, status=1)["error"]
        assert error["code"] == "unsupported" and "not laid out as" in error["message"]
    error = query("census", directory, "--assume-layout", "9.1", status=2)["error"]
    assert "9.0, 9.6 or 9.10" in error["message"]


def test_a_program_that_is_not_haskell(record):
    error = query("census", record(shutil.which("true")).directory, "--at", "end",
                  status=1)["error"]
    assert error["code"] == "no-runtime" and "not a Haskell program" in error["message"]
