"""Cores and live processes as targets, and things that are neither."""
import contextlib
import os
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import PROGRAM, TIMEOUT, provenance, query, run

COUNT = 5000


def items(document):
    return sum(row["objects"] for row in document["types"] if row["type"] == "Main.Item")


@contextlib.contextmanager
def running(program, mode="wait", count=COUNT, *flags):
    """A process that has built its heap. It must still finish properly afterwards."""
    with subprocess.Popen([program, mode, str(count), *flags], text=True, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield process
            assert process.communicate("\n", timeout=TIMEOUT)[0] == f"{count}\n"
        finally:
            process.kill()


@pytest.fixture(scope="module")
def core(build, tmp_path_factory):
    """A gcore of a program that has since been deleted."""
    folder = tmp_path_factory.mktemp("core")
    program = shutil.copy(build("Phases.hs"), folder)
    with running(program) as process:
        run("gdb", "-nx", "-batch", "-p", process.pid, "-ex", f"gcore {folder}/core")
    os.unlink(program)
    return folder / "core"


def test_a_process_is_read_and_runs_on(build):
    with running(build("Phases.hs")) as process:
        document = query("census", f"pid:{process.pid}")
        assert items(document) == COUNT and document["moment"] == "now"
        assert document["moment_details"]["thread"] == process.pid
        for words in (("census", "--at", "peak"), ("census", "--diff", "peak")):
            error = query(words[0], f"pid:{process.pid}", *words[1:], status=1)["error"]
            assert error["code"] == "no-recording" and "provenance record" in error["message"]


def test_a_process_runs_on_while_its_copy_is_examined(build, tmp_path):
    """By the order of system calls: nothing of the process is read or written once it is let go."""
    with running(build("Phases.hs", "-threaded"), "wait", 200000) as process:
        result = run("strace", "-y", "-o", tmp_path / "calls", "-e",
                     "ptrace,pread64,pwrite64,write,process_vm_writev", PROGRAM, "dominators",
                     f"pid:{process.pid}")
    calls = (tmp_path / "calls").read_text()
    stopped, _, after = calls.rpartition("PTRACE_DETACH")
    assert "Main.Item" in result.stdout and f"/proc/{process.pid}/mem" in stopped
    assert f"/proc/{process.pid}/mem" not in after
    assert set(re.findall(r"PTRACE_(\w+)", calls)) == {"SEIZE", "INTERRUPT", "GETREGS", "DETACH"}
    assert not re.search(r"pwrite64|process_vm_writev|write\(\d+</proc", calls)


@pytest.mark.parametrize("flags", [(), ("-threaded",)])
def test_a_stripped_program_is_named_and_answered_in_part(build, record, tmp_path, flags):
    run("strip", "-o", tmp_path / "Phases", build("Phases.hs", *flags))
    with running(tmp_path / "Phases") as process:
        census = query("census", f"pid:{process.pid}")
        assert items(census) == COUNT and census["partial"] and "stripped" in census["warnings"][0]
        answer = query("retainers", f"pid:{process.pid}", "Item@1")
        assert answer["partial"] and answer["paths"][0]["root"]["kind"] == "stack"
        error = query("stats", f"pid:{process.pid}", status=1)["error"]
        assert error["code"] == "unsupported" and "stripped" in error["message"]
    error = query("census", record(tmp_path / "Phases", "crash", 10, status=None).directory,
                  status=1)["error"]
    assert error["code"] == "unsupported" and "stripped" in error["message"]


def test_a_process_whose_file_is_gone(build, tmp_path):
    program = shutil.copy(build("Phases.hs", "-threaded"), tmp_path)
    with running(program, "wait", COUNT, "+RTS", "-N2") as process:
        os.unlink(program)
        assert items(query("census", f"pid:{process.pid}")) == COUNT


def test_a_process_is_caught_between_collections(build):
    with running(build("Phases.hs"), "busy", 100) as process:
        for _ in range(3):
            assert items(query("census", f"pid:{process.pid}")) == 100


def test_a_stopped_process_stays_stopped(build):
    with running(build("Phases.hs")) as process:
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        assert items(query("census", f"pid:{process.pid}")) == COUNT
        status = Path(f"/proc/{process.pid}/status")
        while "State:\tR" in status.read_text():
            pass
        assert "State:\tT" in status.read_text()
        process.send_signal(signal.SIGCONT)


def test_a_core_needs_its_own_program(build, core):
    document = query("census", core, "--exe", build("Phases.hs"))
    assert items(document) == COUNT and document["moment"] == "now"
    assert not document["warnings"] and not document["partial"]
    assert "is missing" in query("census", core, status=1)["error"]["message"]
    for wrong in (build("Phases.hs", "-threaded"), __file__):
        error = query("census", core, "--exe", wrong, status=1)["error"]
        assert error["code"] == "bad-file" and "is not the program" in error["message"]


def test_a_core_takes_the_same_build_without_its_dwarf(build, core, tmp_path):
    run("objcopy", "--strip-debug", build("Phases.hs"), tmp_path / "lighter")
    assert items(query("census", core, "--exe", tmp_path / "lighter")) == COUNT


def test_a_truncated_core_is_named(build, core, tmp_path):
    with open(core, "rb") as whole:
        (tmp_path / "core").write_bytes(whole.read(100000))
    result = provenance("census", tmp_path / "core", "--exe", build("Phases.hs"), status=1)
    assert "truncated" in result.stderr


def test_things_that_are_no_target(build, tmp_path):
    (tmp_path / "rr").mkdir()
    for name in ("version", "events", "mmaps", "tasks"):
        (tmp_path / "rr" / name).touch()
    os.mkfifo(tmp_path / "fifo")
    gone = subprocess.Popen(["true"])
    gone.wait()
    for target, words in [(tmp_path / "nothing", "No such file"), (tmp_path, "recording"),
                          (build("Phases.hs"), "provenance record"), (__file__, "not a core"),
                          (tmp_path / "rr", "$RR"), (tmp_path / "fifo", "regular file"),
                          (f"pid:{gone.pid}", "No process")]:
        document = query("census", target, status=1)
        assert words in document["error"]["message"] and document["moment"] is None


def test_a_core_from_the_kernel(build, tmp_path):
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    if pattern.startswith("|") or "/" in pattern or not resource.getrlimit(resource.RLIMIT_CORE)[1]:
        pytest.skip("this machine does not leave cores in the working directory")
    run("sh", "-c", 'ulimit -c "$(ulimit -H -c)"; exec "$@"', "-", build("Phases.hs"), "crash",
        COUNT, cwd=tmp_path, status=-signal.SIGSEGV)
    [core] = tmp_path.iterdir()
    assert items(query("census", core)) == COUNT
    os.truncate(core, core.stat().st_size // 2)
    document = query("census", core, status=None)
    assert "truncated" in document["warnings"][0] and ("error" in document or document["partial"])
