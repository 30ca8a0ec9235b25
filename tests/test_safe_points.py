"""OCaml programs that make no system calls are recorded in short events, and still get their
signals and their turns."""
import os
import re
import signal
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

import log_format
from harness import BUILD, OCAMLOPT, PROGRAM, TIMEOUT, batch, is_ocaml_5, provenance, replay, run
from log_format import take_number

ALL_MEMORY = {"PROVENANCE_CHECK_ALL_MEMORY": "1"}
EFFECT_REGISTERS, RECORD_EVENT = 7, 32
KIND_SIGNAL, KIND_PREEMPTED = 3, 5
RIP = 16
# Less than the nursery alone, which a preemption by state has to hash.
SAMPLE_BYTES = 4096
# Differs between any two passes: the minor collections so far, and in 4.13 the allocation pointer.
PROGRESS_4 = "p/x {(*(long **) &Caml_state)[0], (*(long **) &Caml_state)[40]}"
PROGRESS_5 = "p/x *(long *) &caml_minor_collections_count"


class Event(NamedTuple):
    kind: int
    thread: int
    pc: int
    hashed: int

    @property
    def is_safe_point(self):
        return self.kind == KIND_PREEMPTED and self.hashed < SAMPLE_BYTES

    @property
    def is_by_state(self):
        return self.kind == KIND_PREEMPTED and not self.is_safe_point


class Churned(NamedTuple):
    directory: Path
    command: list
    event: int
    places: dict


def take_numbers(data, count):
    numbers = []
    for _ in range(count):
        number, data = take_number(data)
        numbers.append(number)
    return numbers, data


def take_registers(data, registers):
    mask, data = take_number(data)
    for bit in range(mask.bit_length()):
        if mask >> bit & 1:
            registers[bit], data = take_number(data)
    return data


def events(directory="run"):
    found, registers = [], {}
    for tag, body in log_format.records(Path(directory), log_format.EVENTS):
        if tag == EFFECT_REGISTERS:
            take_registers(take_number(body)[1], registers)
        elif tag == RECORD_EVENT:
            (kind, thread, _, _), body = take_numbers(body, 4)
            count, body = take_number(take_registers(body, registers))
            ranges, _ = take_numbers(body, 2 * count)
            found.append(Event(kind, thread, registers[RIP], sum(ranges[1::2])))
    return found


@pytest.fixture(autouse=True)
def work_in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def ocaml(build):
    return lambda name, *flags: build(f"ocaml/safe_{name}.ml", *flags)


@pytest.fixture
def ocaml_5(ocaml):
    if not is_ocaml_5():
        pytest.skip("OCaml 4 has no domains; set OCAMLOPT to a 5.x compiler")
    return ocaml


def record(*argv, settings=None):
    result = provenance("record", "-o", "run", "--", *argv, env=os.environ | (settings or {}))
    assert result.stderr == ""
    return result.stdout


def replayed_events():
    """The events of the recording, once a replay has checked every one."""
    logged = events()
    assert int(run(BUILD / "tests" / "tools" / "replay_to_end", "run").stdout) == len(logged)
    return logged


def before_signals():
    logged = replayed_events()
    return [event for event, then in zip(logged, logged[1:]) if then.kind == KIND_SIGNAL]


def check_faithful(*argv, settings=None):
    assert record(*argv, settings=settings) == run(*argv).stdout
    return replayed_events()


@pytest.mark.parametrize("flags", [(), ("-ccopt", "-Wl,-E,-s")], ids=["plain", "stripped"])
def test_long_computation_is_cut_into_events(ocaml, flags):
    logged = check_faithful(ocaml("churn", *flags), 50)
    places = [event.pc for event in logged if event.is_safe_point]
    assert len(places) > 1 and len(set(places)) == 1
    assert not any(event.is_by_state for event in logged)


def test_all_of_memory_is_the_same_at_each_safe_point(ocaml):
    logged = check_faithful(ocaml("churn"), 30, settings=ALL_MEMORY)
    assert any(event.kind == KIND_PREEMPTED for event in logged)


def test_program_with_no_symbols_still_gets_its_signals(ocaml):
    program = ocaml("signals", "-ccopt", "-Wl,--no-export-dynamic,-s")
    assert "ticked" in record(program, "small", 2)
    assert not any(event.is_safe_point for event in replayed_events())


@pytest.mark.parametrize("blocks", ["small", "large"])
def test_timer_signals_arrive_at_safe_points(ocaml, blocks):
    assert "ticked" in record(ocaml("signals"), blocks, 50)
    before = before_signals()
    assert len(before) >= 50
    # A machine that stalls makes the recorder fall back now and then.
    assert sum(event.is_by_state for event in before) < 25


def test_signals_wait_for_a_collection_that_is_long_in_coming(ocaml):
    """Filling this nursery outlasts the watchdog's patience with a thread that has no event."""
    assert "ticked" in record(ocaml("signals"), "small", 4, settings={"OCAMLRUNPARAM": "s=24M"})
    assert any(event.is_safe_point for event in before_signals())


def test_loop_that_never_allocates_is_preempted_by_its_state(ocaml):
    assert "ticked" in record(ocaml("signals"), "nothing", 2)
    assert any(event.is_by_state for event in replayed_events())


def test_replay_has_the_count_of_turns_that_an_interrupt_left(ocaml):
    with subprocess.Popen([PROGRAM, "record", "-o", "run", "--", ocaml("signals"), "small", "0"],
                          stdout=subprocess.PIPE, text=True) as recorder:
        assert recorder.stdout.readline() == "looping\n"
        recorder.send_signal(signal.SIGINT)
        printed = recorder.communicate(timeout=TIMEOUT)[0]
    assert recorder.returncode == 0 and printed.startswith("interrupted after")
    shown = replay("run", "continue", "break write", "continue",
                   "output *(char *) $rsi@$rdx").stdout
    assert printed.strip() in shown


def test_tick_thread_makes_busy_threads_take_turns(ocaml):
    logged = check_faithful(ocaml("threads"), 6)
    assert len({event.thread for event in logged if event.is_safe_point}) == 3


@pytest.mark.parametrize("waiting", ["allocate", "large", "collect", "relax"])
def test_domains_wait_for_each_other_cheaply(ocaml_5, waiting):
    logged = check_faithful(ocaml_5("domains"), waiting, 30)
    assert sum(event.is_by_state for event in logged) < 10


def test_domains_that_only_poll(ocaml_5):
    assert any(event.is_by_state for event in check_faithful(ocaml_5("domains"), "nothing", 6))


def test_all_of_memory_is_the_same_with_domains(ocaml_5):
    logged = check_faithful(ocaml_5("domains"), "allocate", 6, settings=ALL_MEMORY)
    assert len({event.thread for event in logged}) > 3


def test_domains_threads_and_signals_together(ocaml_5):
    logged = check_faithful(ocaml_5("mixed"))
    assert sum(event.kind == KIND_SIGNAL for event in logged) >= 40
    assert len({event.thread for event in logged if event.is_safe_point}) >= 3


def test_overflow_children_files_and_a_blocked_trap(ocaml):
    assert any(event.is_safe_point for event in check_faithful(ocaml("everyday")))


def test_compiler_compiles_a_module():
    Path("big.ml").write_text("".join(
        f"let f{i} x = List.map (fun (a, b) -> (b + {i}, a)) x\n" for i in range(80)))
    compiler = re.search(r"^standard_library: (.*)/lib/", run(OCAMLOPT, "-config").stdout, re.M)
    command = [f"{compiler[1]}/bin/ocamlopt.opt", "-I", run(OCAMLOPT, "-where").stdout.strip(),
               "-stop-after", "scheduling", "-c", "big.ml"]
    run(*command)
    native = Path("big.cmx").read_bytes()
    Path("big.cmx").unlink()
    record(*command)
    assert Path("big.cmx").read_bytes() == native
    assert len(replayed_events()) > 100


def hits(output):
    return [int(count) for count in re.findall(r"already hit (\d+) time", output)]


@pytest.fixture(scope="module")
def churned(ocaml, tmp_path_factory):
    """A recording, its command, and GDB's names for the instructions around its safe point."""
    directory, command = tmp_path_factory.mktemp("churned") / "run", [ocaml("churn"), "30"]
    provenance("record", "-o", directory, "--", *command)
    logged = events(directory)
    number = next(i for i, event in enumerate(logged) if event.is_safe_point)
    listing = replay(directory, f"x/2i {logged[number].pc}").stdout
    at, after = re.findall(r"<(\w+\+\d+)>:", listing)
    places = {"entry": at.split("+")[0], "at": at, "after": after}
    return Churned(directory, command, number, places)


def test_breakpoints_near_the_safe_point_are_hit_as_often_as_natively(churned):
    counting = [[f"break *{place}", "ignore $bpnum 1000000"] for place in churned.places.values()]
    native = run("gdb", *batch([*sum(counting, []), "run", "info breakpoints"]), "--args",
                 *churned.command)
    # One at a time, since a breakpoint on the safe point changes how a replay watches for it.
    replayed = [replay(churned.directory, *each, "continue", "info breakpoints").stdout
                for each in counting]
    assert hits("".join(replayed)) == hits(native.stdout) and len(hits(native.stdout)) == 3


def after_first_safe_point(churned, *commands):
    """The values that the commands print, from the start of the event that follows it."""
    Path("commands").write_text("\n".join([
        f"break *{churned.places['at']}",
        "python",
        f"while int(gdb.execute('when', to_string=True).split()[-1]) <= {churned.event}:",
        "    gdb.execute('continue')",
        "end", "delete"]))
    shown = replay(churned.directory, "source commands", *commands).stdout
    return re.findall(r"^\$\d+ = (.*)$", shown, re.M)


def test_breakpoint_at_the_safe_point_is_hit_once_going_backward(churned):
    count = PROGRESS_5 if is_ocaml_5() else PROGRESS_4
    counts = after_first_safe_point(
        churned, f"break *{churned.places['at']}", "continue", count,
        *["reverse-continue", count] * 2, *["continue", count] * 2)
    assert counts == counts[::-1] and len(set(counts)) == 3


def test_steps_cross_a_safe_point_in_both_directions(churned):
    visited = after_first_safe_point(churned, "reverse-stepi", "p $pc", *["stepi", "p $pc"] * 2,
                                     *["reverse-stepi", "p $pc"] * 2)
    names = [re.search("<(.*)>", each)[1] for each in visited]
    assert names[1:3] == [churned.places["at"], churned.places["after"]]
    assert names == names[::-1] and len(set(names)) == 3
