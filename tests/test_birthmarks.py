"""An origin with no recording, and GHC's own records of origins as oracles for the replay's."""
import collections
import re

import pytest

from harness import gdb, ghc_since, provenance, query, run

PROFILED = "-prof", "-fprof-auto"
MAPPED = "-finfo-table-map", "-fdistinct-constructor-tables"
LINES = {"Main.fromParser": 29, "Main.fromCache": 33}
needs_ipe = pytest.mark.skipif(not ghc_since(9, 2), reason="-finfo-table-map came with GHC 9.2")


@pytest.fixture
def core_of(tmp_path):
    def take(program, key):
        gdb("break look_here", "run", f"gcore {tmp_path}/core", args=["--args", program, 3000, key])
        return tmp_path / "core"

    return take


@pytest.mark.parametrize("key, function", [(1231, "Main.fromParser"), (1230, "Main.fromCache")])
@pytest.mark.parametrize("flags, source", [
    (PROFILED, "cost-centre"), pytest.param(MAPPED, "ipe", marks=needs_ipe),
    pytest.param((*MAPPED, "-g0", "-dynamic"), "ipe", marks=needs_ipe)])
def test_a_core_says_where_an_object_was_made(build, core_of, flags, source, key, function):
    core = core_of(build("Modules.hs", *flags), key)
    answer = query("trace", core, "$rdi")
    allocation = answer["allocation"]
    assert (allocation["source"], answer["moves"], answer["timeline"]) == (source, None, None)
    for place in allocation, answer["blame"]:
        assert (place["function"], place["file"], place["line"]) == (
            function, "Modules.hs", LINES[function])
    if source == "cost-centre":
        assert "Main.main" in [place["function"] for place in allocation["stack"]]
    assert f"{function} at Modules.hs:{LINES[function]}" in provenance("trace", core, "$rdi").stdout
    [path] = query("retainers", core, "$rdi", "--sites")["paths"]
    assert path["steps"][-1]["place"]["function"] == function


@pytest.mark.parametrize("flags", [(), ("-dynamic", "-fPIE", "-pie")])
def test_otherwise_it_lists_the_instructions_that_can_build_it(build, record, core_of, flags):
    program = build("Modules.hs", *flags)
    core = core_of(program, 1231)
    answer = query("trace", core, "$rdi")
    allocation = answer["allocation"]
    assert answer["partial"] and "provenance record" in answer["warnings"][0]
    assert (allocation["source"], allocation["line"], answer["blame"]) == ("candidates", None, None)
    listing = run("objdump", "-d", "--no-show-raw-insn", program).stdout
    [table] = re.findall(r"^0*(\w+) <Main_Module_con_info>:", listing, re.M)
    uses = re.findall(rf"\t(?:movq? +\$0x{table},|lea .*# {table} |mov .*<Main_Module_con_info@)",
                      listing)
    assert allocation["candidate_count"] == len(allocation["candidates"]) == len(uses)
    assert set(LINES.items()) <= {(each["function"], each["line"])
                                  for each in allocation["candidates"]}
    assert "Main.fromCache at Modules.hs:33" in provenance("trace", core, "$rdi").stdout
    nodes = query("trace", core, "Data.Map.Internal.Bin@1")["allocation"]
    assert "Data.Map.Internal.balanceR" in [each["function"] for each in nodes["candidates"]]
    error = query("trace", core, "MUT_VAR@1", status=1)["error"]
    assert error["code"] == "no-recording" and "provenance record" in error["message"]


@pytest.mark.parametrize("flags", [PROFILED, pytest.param((*MAPPED, "-DIPE"), marks=needs_ipe)])
def test_the_replay_agrees_with_what_ghc_tells_the_program(build, record, flags):
    recording = record(build("Marked.hs", *flags), "+RTS", "-A64k")
    told = dict(line.split() for line in recording.stdout.splitlines())
    at = "--at", "break:look_here"
    profile = query("sites", recording.directory, "--type", "Mark", "--exact", *at)
    assert len(set(told.values())) == 3 and collections.Counter(told.values()) == {
        site["function"]: site["objects"] for site in profile["sites"]}
    for address in list(told)[::40]:
        trace = query("trace", recording.directory, hex(int(address)), *at)
        assert (trace["allocation"]["source"], trace["blame"]["function"]) == (
            "replay", told[address])
