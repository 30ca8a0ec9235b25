"""A recorded program behaves as it does natively, and its recording replays to the end."""
import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pexpect
import pytest

import log_format
from harness import BUILD, PROGRAM, SOURCE, TIMEOUT, provenance, run

ALL_MEMORY = {"PROVENANCE_CHECK_ALL_MEMORY": "1"}
NOTE_FILE, NOTE_ENDING = 4, 6


@pytest.fixture(autouse=True)
def work_in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("input").write_text("a line of input\n")


@pytest.fixture
def command(build):
    """command("signals timer") runs that mode of testprogs/recorded/signals.c."""
    def command_line(words):
        program, mode = words.split()
        header = SOURCE / "testprogs" / "recorded"
        return [str(build(f"recorded/{program}.c", f"-I{header}")), mode]

    return command_line


def record(*argv, settings=None, **options):
    return provenance("record", "-o", "run", "--", *argv, env=os.environ | (settings or {}),
                      **options)


def replay_to_end(directory="run", status=0):
    return run(BUILD / "tests" / "tools" / "replay_to_end", directory, status=status).stdout


def check_faithful(*argv, status=0, settings=ALL_MEMORY, **options):
    """Gives what the recorder said."""
    native = run(*argv, status=status, env=os.environ | settings, **options)
    recorded = record(*argv, status=status, settings=settings, **options)
    assert recorded.stdout == native.stdout
    for name in "input", "output":
        Path(name).unlink(missing_ok=True)
    assert int(replay_to_end()) > 10
    return recorded.stderr


def notes(tag):
    return [body for found, body in log_format.records(Path("run"), log_format.NOTES)
            if found == tag]


@pytest.mark.parametrize("words", [
    "calls files", "calls sockets", "calls waiting", "calls facts",
    "memory remap", "memory holes", "memory map-input", "memory map-output", "memory deep-stack",
    "threads contend", "threads pipeline", "threads first-exits-first", "threads exec-in-thread",
    "threads children", "threads spin-on-pause",
    "signals timer", "signals self-pipe", "signals interrupt-calls", "signals between-threads",
    "signals rdtsc-while-blocked", "signals survive-faults", "signals spin-on-flag",
    "signals count-until-signal"])
def test_runs_as_natively_and_replays(command, words):
    assert check_faithful(*command(words)) == ""
    assert notes(NOTE_ENDING) == [b"\1\0\1\0"]


@pytest.mark.parametrize("mode, fatal", [
    ("crash", signal.SIGSEGV), ("abort", signal.SIGABRT), ("die-spinning", signal.SIGALRM),
    ("die-waiting", signal.SIGALRM)])
def test_dies_as_the_program_does(command, mode, fatal):
    assert check_faithful(*command(f"signals {mode}"), status=-fatal) == ""
    assert notes(NOTE_ENDING) == [bytes([2, fatal, 1, 0])]


def test_shell_with_input_children_exec_and_status():
    script = "read line; echo $line | tr a-z A-Z; exec sh -c 'cat; exit 42'"
    assert check_faithful("sh", "-c", script, input="one\ntwo\n", status=42) == ""


@pytest.mark.parametrize("flags, options", [((), ()), (("-threaded",), ("+RTS", "-N2"))])
def test_haskell(build, flags, options):
    assert check_faithful(build("recorded/Relay.hs", *flags), *options) == ""


@pytest.mark.parametrize("options", [["-N2"], ["-N4", "-qn4", "-T"]])
def test_parallel_collection_of_a_growing_heap(build, options):
    program = build("Modules.hs", "-threaded")
    assert check_faithful(program, 100000, 1231, "+RTS", *options, settings={}) == ""


def test_where_cpuid_cannot_be_trapped(command):
    check_faithful(*command("threads contend"),
                   settings=ALL_MEMORY | {"PROVENANCE_NATIVE_CPUID": "1"})


def test_program_inherits_what_it_would_have(command):
    def disturb():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        os.close(0)

    check_faithful(*command("calls inherited"), preexec_fn=disturb)


@pytest.mark.parametrize("words, reason", [
    ("calls unsupported", "used shmget"),
    ("calls unknown-ioctl", "used ioctl 0x8904"),
    ("memory write-under-mapping", "output while it had that file mapped"),
    ("memory map-twice", "output twice"),
    ("memory share-input", "input as writable memory that others may share"),
    ("memory share-with-child", "shares writable memory with a child")])
def test_what_cannot_be_recorded_ends_the_recording_but_not_the_program(command, words, reason):
    said = check_faithful(*command(words))
    assert reason in said and "the program runs on" in said
    [ending] = notes(NOTE_ENDING)
    assert ending[0] == 0 and reason.encode() in ending


def limit_files(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def test_running_out_of_room(command):
    result = record(*command("calls read-noise"), preexec_fn=limit_files(4 << 20))
    assert result.stdout == "done\n" and "Cannot write the recording's log" in result.stderr
    assert int(replay_to_end()) > 50


def test_no_room_at_all(command):
    result = record(*command("calls facts"), preexec_fn=limit_files(1000), status=125)
    assert "done" in result.stdout and "Nothing was recorded" in result.stderr
    assert not Path("run").exists()


def start(*argv):
    """Starts a recorder in a process group of its own, and waits until the program is ready."""
    recorder = subprocess.Popen([PROGRAM, "record", "-o", "run", "--", *argv], text=True,
                                stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                stderr=subprocess.PIPE, start_new_session=True)
    assert recorder.stdout.readline() == "ready\n"
    return recorder


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_interrupt_reaches_the_program_once(command, send):
    recorder = start(*command("signals await-interrupt"))
    send(recorder.pid, signal.SIGINT)
    assert recorder.communicate(timeout=TIMEOUT) == ("1 interrupts\ndone\n", "")
    assert recorder.returncode == 0
    replay_to_end()


def test_termination_is_passed_on(command):
    recorder = start(*command("signals await-interrupt"))
    recorder.terminate()
    recorder.communicate(timeout=TIMEOUT)
    assert recorder.returncode == -signal.SIGTERM
    assert notes(NOTE_ENDING) == [bytes([2, signal.SIGTERM, 1, 0])]
    replay_to_end()


def test_second_interrupt_frees_a_spinning_program(command):
    recorder = start(*command("signals spin-until-interrupt"))
    time.sleep(0.3)
    os.killpg(recorder.pid, signal.SIGINT)
    assert "has made no system call for" in recorder.stderr.readline()
    wait_until(lambda: os.killpg(recorder.pid, signal.SIGINT) or time.sleep(0.3)
               or recorder.poll() is not None)
    output, said = recorder.communicate()
    assert output == "done\n" and "interrupted twice" in said


def test_keys_at_a_terminal(command):
    shell = pexpect.spawn("bash", ["--norc", "-i"], encoding="utf-8", timeout=60)
    shell.sendline(" ".join([f"{PROGRAM} record -o run --", *command("signals await-interrupt")]))
    shell.expect("ready")
    shell.sendcontrol("z")
    shell.expect("Stopped")
    shell.sendline("fg; echo status $?")
    shell.expect(r"await-interrupt[\s\S]*await-interrupt")
    wait_until(lambda: os.tcgetpgrp(shell.child_fd) != shell.pid)
    shell.sendintr()
    shell.expect(r"1 interrupts\s+done\s+status 0")
    shell.close()
    replay_to_end()


def test_killed_recorder_leaves_a_recording_and_no_process(command):
    recorder = start(*command("signals await-interrupt"))
    size = Path("run/log").stat().st_size
    wait_until(lambda: Path("run/log").stat().st_size > size + 2000)
    recorder.kill()
    # The pipes reach their ends only when the program has gone too.
    recorder.communicate(timeout=TIMEOUT)
    assert int(replay_to_end()) > 10


def test_tampered_input_is_caught_as_divergence(command):
    genuine, forged = b"-" * 500 + b"genuine" + b"-" * 500, b"-" * 500 + b"altered" + b"-" * 500
    record(*command("calls relay"), input=genuine.decode())
    chunks = list(log_format.read_chunks(Path("run")))
    log_format.write_chunks(Path("run"), chunks)
    replay_to_end()
    log_format.write_chunks(Path("run"), [
        chunk._replace(contents=chunk.contents.replace(genuine, forged)) for chunk in chunks])
    assert "diverged" in replay_to_end(status=1)


def test_recording_is_private_and_stands_alone(command):
    program, mode = command("memory map-input")
    shutil.copy(program, "program")
    record("./program", mode)
    assert Path("run").stat().st_mode & 0o777 == 0o700
    names = [log_format.take_bytes(body)[0][:-1].decode() for body in notes(NOTE_FILE)]
    assert names[:2] == [str(Path("program").resolve()), "/lib64/ld-linux-x86-64.so.2"]
    assert Path(f"run/files/{len(names) - 1}-input").read_text() == "a line of input\n"
    Path("program").write_text("rebuilt")
    Path("run").rename("moved")
    replay_to_end("moved")


def test_chooses_a_fresh_directory():
    for number in 1, 2:
        assert f"true-{number}.recording" in provenance("record", "true").stderr
        replay_to_end(f"true-{number}.recording")


@pytest.mark.parametrize("args, message", [
    (["-o", ".", "true"], "never overwrites"),
    (["-o", "input", "true"], "never overwrites"),
    (["-o", "no/such/folder", "true"], "Cannot create no/such/folder"),
    (["-o", "run", "--", "./missing"], "Cannot run ./missing: No such file"),
    (["--engine", "steam", "--", "true"], "no engine `steam`"),
    (["--frobnicate", "true"], "not an option"),
    (["-o"], "needs a value"),
    ([], "Name a program")])
def test_own_failure_is_125_and_leaves_nothing(args, message):
    assert message in provenance("record", *args, status=125).stderr
    assert os.listdir() == ["input"]


def test_version_1_still_replays():
    assert int(replay_to_end(SOURCE / "tests" / "recordings" / "v1")) > 8
