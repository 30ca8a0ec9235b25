"""`provenance replay` as a command: its arguments, its failures, and what it leaves behind."""
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from gdb_session import by_hand, transcript, value
from harness import BUILD, EXTENSION, PROGRAM, TIMEOUT, Recording, batch, provenance, replay, run


@pytest.fixture(scope="module")
def recording(build, record):
    return record(build("by_hand.c"), "count", status=7)


@pytest.fixture
def scratch(tmp_path):
    """An environment with its own, awkwardly named, folder for temporary files."""
    folder = tmp_path / "it's temporary"
    folder.mkdir()
    return folder, {**os.environ, "TMPDIR": str(folder)}


def test_gdbs_arguments_run_at_the_moment_and_give_the_status(recording, tmp_path, scratch):
    folder, environment = scratch
    script = tmp_path / "script.gdb"
    script.write_text("print $rsi\nquit 42\n")
    result = provenance("replay", recording.directory, "--at", "break:visit:3", "--", "-nx",
                        "-batch", "-x", script, status=42, env=environment)
    assert f"$1 = {recording.stdout.split()[2]}\n" in result.stdout
    assert not list(folder.iterdir())


@pytest.mark.parametrize("arguments, status, message", [
    ([], 2, "Name a recording"),
    (["DIR", "-batch"], 2, "go after --"),
    (["DIR", "--at"], 2, "needs a MOMENT"),
    (["DIR", "--at", "teatime"], 2, "is no moment"),
    (["DIR", "--at", "break:nowhere"], 1, "nowhere"),
    (["DIR", "--at", "break:visit:999"], 1, "visit"),
    (["/nonexistent"], 1, "/nonexistent"),
])
def test_a_bad_request_never_opens_a_session(recording, scratch, arguments, status, message):
    folder, environment = scratch
    arguments = [recording.directory if word == "DIR" else word for word in arguments]
    result = provenance("replay", *arguments, "--", *batch(["echo in session"]), status=status,
                        env=environment)
    assert message in result.stderr and "Remote" not in result.stderr
    assert not result.stdout and not list(folder.iterdir())


def test_another_gdb_can_be_named(recording):
    result = replay(recording.directory, status=1, env={**os.environ, "GDB": "/no/such/gdb"})
    assert "/no/such/gdb" in result.stderr and "$GDB" in result.stderr


def test_symbols_come_from_the_recording(build, tmp_path):
    folder = tmp_path / """a "b" 'c' $d"""
    (folder / "bin").mkdir(parents=True)
    shutil.copy(build("by_hand.c"), folder / "bin" / "the program")
    library = run("gcc", "-print-file-name=libc.so.6").stdout.strip()
    shutil.copy(library, folder / "libc.so.6")
    drawn = provenance("record", "-o", folder / "run", "--", folder / "bin" / "the program",
                       "count", status=7,
                       env={**os.environ, "LD_LIBRARY_PATH": f"{folder}/bin/.."}).stdout
    (folder / "libc.so.6").unlink()
    shutil.copy("/bin/true", folder / "bin" / "the program")

    out = by_hand(Recording(folder / "run", drawn), "break compare", "continue", "backtrace",
                  "print latest", "info sharedlibrary")
    assert "qsort" in out[2] and "main (" in out[2]
    assert value(out[3]) == drawn.split()[-1]
    assert "bin/../libc.so.6" in out[4]


def test_an_installed_tree_works_wherever_it_is_put(recording, tmp_path):
    run("make", "-s", "-C", BUILD, "install", f"DESTDIR={tmp_path}/staged")
    moved = (tmp_path / "staged").rename(tmp_path / "moved tree")
    [program] = moved.glob("**/bin/provenance")
    out = transcript(program, "replay", recording.directory, "--", commands=[
        "python import provenance_gdb; print(provenance_gdb.__file__)",
        "python print(*(line for line in open('/proc/self/maps') if 'libprovenance' in line))",
        "provenance census"])
    assert out[0].startswith(str(moved)) and str(moved) in out[1] and str(BUILD) not in out[1]
    assert "Haskell" in out[2] or "GHC" in out[2]
    assert not list(moved.glob("**/__pycache__"))


def descendants(pid):
    children = [int(child) for task in Path(f"/proc/{pid}/task").iterdir()
                for child in (task / "children").read_text().split()]
    return children + [other for child in children for other in descendants(child)]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_gdb(recording, scratch, ending):
    folder, environment = scratch
    command = [PROGRAM, "replay", recording.directory, "--at", "break:visit", "--", "-nx", "-ex",
               "checkpoint"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                          env=environment) as gdb:
        assert any("Checkpoint 1" in line for line in gdb.stdout)
        others = descendants(gdb.pid)
        assert len(others) >= 2 and list(folder.iterdir())
        gdb.send_signal(ending)
        assert gdb.wait(TIMEOUT) != -signal.SIGABRT
    deadline = time.monotonic() + TIMEOUT
    while any(map(is_running, others)) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not any(map(is_running, others)) and not list(folder.iterdir())


def test_the_server_survives_malformed_packets(recording):
    packets = ["m", "mffffffffffffffff,ffffffffffffffff", "Z0", "Z9,0,1", "Z0,1,1;Xffffffff,27",
               "Z2,0,7fffffff", "vCont;", "vCont;x", "Hgp", "P1", "qRRCmd:", "qRRCmd:x:y:z",
               "vRun;;6", "vRun;;6339", "qXfer:auxv:read::zz", "qProvenance:", "qProvenance:6",
               "QPassSignals:ffffffffffffffffff"]
    out = by_hand(recording, *(f"maint packet {packet}" for packet in packets), "tbreak visit",
                  "continue", "print value", at="break:main")
    assert not any('received: "OK"' in text for text in out)
    assert value(out[-1]) == recording.stdout.split()[0]


def test_the_checkpoint_packets_of_old_and_new_rr(build, recording):
    where = b"here".hex()
    out = transcript("gdb", "-x", EXTENSION, build("by_hand.c"), commands=[
        f"target extended-remote | {PROGRAM} serve {recording.directory}",
        f"maint packet qRRCmd:{b'checkpoint'.hex()}:{where}",
        f"maint packet qRRCmd:checkpoint:1234:{where}"])
    for number in (1, 2):
        assert f"Checkpoint {number} at here\n".encode().hex() in out[number]
