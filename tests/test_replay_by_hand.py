"""GDB's own commands on a replay. The program's output, and stepping forward, are the oracles."""
import re
import time
from pathlib import Path

import pytest

from gdb_session import Terminal, by_hand, value
from harness import run

REGISTERS = 'printf "%d %lx %lx %lx %lx %lx\\n", $_thread, $pc, $sp, $rax, $rdi, $rcx'


@pytest.fixture(scope="module")
def in_mode(build, record):
    return lambda mode, status=7: record(build("by_hand.c"), mode, status=status)


@pytest.fixture(scope="module")
def counting(in_mode):
    recording = in_mode("count")
    return recording, recording.stdout.split()


def test_conditional_breakpoints_in_both_directions(counting):
    recording, drawn = counting
    out = by_hand(recording, "break visit if round % 7 == 3 && value >= latest - latest",
                  *["continue", "print value"] * 3, *["reverse-continue", "print value"] * 2,
                  "info breakpoints")
    assert [value(text) for text in out[2:11:2]] == [drawn[i] for i in (3, 10, 17, 10, 3)]
    assert "target evals" in out[-1] and "already hit 5 times" in out[-1]


def test_a_condition_that_cannot_be_evaluated_stops(counting):
    out = by_hand(counting[0], "break visit if *(long *)8 == 1", "continue", "print round")
    assert "Cannot access memory at address 0x8" in out[1]
    assert value(out[2]) == "0"


def test_watchpoints_in_both_directions(counting):
    recording, drawn = counting
    out = by_hand(recording, "hbreak visit if round == 5", "continue", "delete", "watch latest",
                  "continue", "continue", "reverse-continue", "x/i $pc", "reverse-continue",
                  "continue")
    changes = [re.search(r"Old value = (\d+)\nNew value = (\d+)", out[i]).groups()
               for i in (4, 5, 6, 8, 9)]
    assert changes == [(drawn[a], drawn[b]) for a, b in ((4, 5), (5, 6), (6, 5), (5, 4), (4, 5))]
    assert "<latest>" in out[7]


def test_read_and_access_watchpoints(counting):
    recording, drawn = counting
    out = by_hand(recording, "rwatch latest", "continue", "delete", "awatch latest",
                  "reverse-continue", "reverse-continue", at="break:main")
    assert f"Value = {drawn[-1]}" in out[1] and "count ()" in out[1]
    assert f"Value = {drawn[-1]}" in out[4]
    assert f"New value = {drawn[-2]}" in out[5]


@pytest.mark.skipif("avx512bw" not in Path("/proc/cpuinfo").read_text(),
                    reason="this CPU has no AVX-512")
def test_a_watchpoint_sees_only_the_lanes_that_a_mask_lets_through(build, record):
    out = by_hand(record(build("masked.c", "-O0")), "awatch buffer[2]", *["continue"] * 5,
                  *["reverse-continue"] * 5, at="break:main")
    stops = [re.findall(r"\b(miss|touch) \(\)", text) for text in out[1:]]
    assert stops == ([["touch"]] * 4 + [[]]) * 2


def test_too_many_watchpoints_are_refused(counting):
    out = by_hand(counting[0], "watch too_big", "continue", "delete", "tbreak visit", "continue",
                  at="break:main")
    assert "can cover 4 aligned words" in out[1]
    assert "visit (round=" in out[4]


def test_stepping_back_retraces_stepping_forward(counting):
    steps = 90
    out = by_hand(counting[0], REGISTERS, "when", *["stepi", REGISTERS] * steps, "when",
                  *["reverse-stepi", REGISTERS] * steps, "when", "tbreak finished", "continue",
                  "set exec-direction reverse", "stepi", "frame", at="break:draw:3")
    places = [text for text in out if re.fullmatch(r"1( [0-9a-f]+){5}", text)]
    assert len(places) == 2 * steps + 1 and places == places[::-1]
    events = [text for text in out if text.startswith("Current event")]
    assert events[0] == events[2] != events[1], "the steps cross a system call"
    assert "main (" in out[-1]


def test_source_steps(counting):
    recording, drawn = counting
    out = by_hand(recording, "tbreak visit if round == 2", "continue", "finish", "next", "frame",
                  "reverse-next", "tbreak visit", "continue", "reverse-finish", "x/i $pc", "step",
                  "print value")
    assert f"= {int(drawn[2]) + 2}" in out[2]
    assert "for (int round" in out[4] and "printf" in out[5]
    assert re.search(r"call.*<visit>", out[9])
    assert value(out[11]) == drawn[3]


def test_checkpoints(counting):
    recording, drawn = counting
    out = by_hand(recording, "break visit", "ignore 1 4", "continue", "checkpoint", "continue",
                  "checkpoint", "restart 1", "print value", "continue", "print value",
                  "delete checkpoint 1", "info checkpoints", "restart 1", "restart 2",
                  "print value", "run", "x/i $pc", "continue", "print value")
    assert out[3].startswith("Checkpoint 1 at visit (")
    assert [value(out[i]) for i in (7, 9, 14, 18)] == [drawn[i] for i in (4, 5, 5, 0)]
    assert re.fullmatch(r"ID\tWhen\tWhere\n2\t\d+\tvisit .*", out[11])
    assert "No checkpoint number 1" in out[12]
    assert "<_start>" in out[16]


def test_both_ends_of_history(counting):
    recording, drawn = counting
    out = by_hand(recording, "print $pc", "reverse-stepi", "print $pc", "continue", "break visit",
                  "reverse-continue", "print value", "delete", "reverse-continue", "print $pc",
                  "continue", "continue", "run", "print $pc")
    assert len({value(out[i]) for i in (0, 2, 9, 13)}) == 1 and "<_start>" in out[0]
    assert "exit status 7" in out[3] and "SIGKILL" in out[3]
    assert value(out[6]) == drawn[-1]
    assert "exited with code 07" in out[11]


def test_backtraces_pass_through_libraries(counting):
    out = by_hand(counting[0], "backtrace", at="break:compare")
    assert re.search(r"compare .*qsort.* count .* main ", out[0], re.DOTALL)


def test_writes_are_refused(counting):
    recording, drawn = counting
    out = by_hand(recording, "print latest = 1", "print $rsi = 1", "print draw()",
                  "set may-call-functions on", "print draw()", "print latest", "print $rsi",
                  "tbreak visit", "continue", "print value", at="break:visit:2")
    assert all("A replay is read-only" in out[i] for i in (0, 1, 4))
    assert "Cannot call functions" in out[2]
    assert [value(out[i]) for i in (5, 6, 9)] == drawn[:3]


def test_threads(in_mode):
    recording = in_mode("threads")
    visits = recording.stdout.splitlines()
    visit = 'python print(gdb.selected_thread().ptid[1], gdb.parse_and_eval("value"))'
    out = by_hand(recording, "break visit", *["continue", visit] * 6, "info threads",
                  *["reverse-continue", visit] * 5)
    forward, backward = out[2:13:2], out[15::2]
    assert sorted(forward) == sorted(visits)
    assert backward == forward[-2::-1]
    assert re.search(r"^  1 +Thread .*\n(.*\n)*\* [23] +Thread .* visit ", out[13], re.MULTILINE)


def test_the_selected_thread_is_the_one_that_steps(in_mode):
    out = by_hand(in_mode("threads"), "thread 1", "info threads", REGISTERS, "reverse-stepi",
                  REGISTERS, "stepi", "print $pc", at="break:visit:4")
    assert out[4].startswith("1 ") and out[4] != out[2]
    assert out[2].split()[1] in out[6]


def test_signals(in_mode):
    recording = in_mode("signals")
    out = by_hand(recording, "continue", "print ticks", "print pokes", "tbreak finished",
                  "continue", "print pokes", "reverse-continue", "print pokes",
                  "handle SIGVTALRM stop", "reverse-continue", "print ticks")
    assert "received signal SIGUSR1" in out[0] and "SIGVTALRM" not in out[0]
    assert "received signal SIGUSR1" in out[6] and "received signal SIGVTALRM" in out[9]
    ticks = int(recording.stdout)
    assert [int(value(out[i])) for i in (1, 2, 5, 7, 10)] == [ticks, 0, 1, 0, ticks - 1]


def test_a_crash(in_mode):
    out = by_hand(in_mode("crash", status=None), "continue", "print $pc", "reverse-stepi", "stepi",
                  "print $pc")
    assert "received signal SIGSEGV" in out[0] and "main (" in out[0]
    assert value(out[1]) == value(out[4])


def test_a_divergence_is_shown(in_mode):
    out = by_hand(in_mode("diverge"), REGISTERS, "continue", REGISTERS, "reverse-continue",
                  "x/i $pc", at="break:main")
    assert "The replay failed" in out[1] and "diverged" in out[1]
    assert out[2] == out[0] and "<_start>" in out[4]


def test_floating_point_and_vector_registers(in_mode):
    recording = in_mode("vectors")
    out = by_hand(recording, "break vectors_set", "continue", "print $st0", "print $st1",
                  "print/x $ftag", "print/x $mxcsr", "print $ymm9.v4_int64")
    assert [value(text) for text in out[2:6]] == ["0", "1", "0x1fff", "0x1f80"]
    if "--without-expat" in run("gdb", "--configuration").stdout:
        pytest.skip("a GDB without XML cannot be told of the AVX registers")
    assert value(out[6]) == "{" + recording.stdout.strip() + "}"


@pytest.mark.parametrize("command, moment", [("continue", "break:main"),
                                             ("reverse-continue", "break:finished")])
def test_ctrl_c_stops_a_run(in_mode, command, moment):
    with Terminal(in_mode("long"), "--at", moment) as gdb:
        gdb.ask("break visit if round < 0")
        gdb.start(command)
        gdb.child.expect("Continuing")
        # The run would take a million traps. Until it starts, Ctrl-C is GDB's alone.
        time.sleep(0.5)
        gdb.child.sendintr()
        assert "Program stopped" in gdb.until_prompt()
        gdb.ask("delete 1")
        gdb.ask("reverse-stepi")
        gdb.ask("break finished")
        assert "finished ()" in gdb.ask("continue")
        assert value(gdb.ask("print latest")) == "999999"


def test_the_manual_loop_on_a_haskell_program(build, record):
    recording = record(build("Modules.hs"), "2000", "1231")
    out = by_hand(recording, "set language c", "set $object = $rdi & ~7",
                  "info symbol *(long *)$object", "watch -l *(long *)$object", "reverse-continue",
                  "backtrace 1", at="break:look_here")
    assert "Main_Module_con_info" in out[2]
    assert "evacuate" in out[5]
