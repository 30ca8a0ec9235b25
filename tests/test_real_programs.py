"""Programs that people bring: each runs as it does natively, and replays twice with no input."""
import os
import shutil
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pexpect
import pytest

from gdb_session import by_hand, value
from harness import BUILD, PROGRAM, SOURCE, TESTPROGS, TIMEOUT, Recording, provenance, query, run

RUBY = """
require "json"
require "timeout"
words = Thread.new { File.read("input").split.tally }.value
turns = 0
begin
  Timeout.timeout(0.02) { loop { turns += 1 } }
rescue Timeout::Error
  puts words.to_json
end
"""
PYTHON = """
import hashlib, mmap, sqlite3, subprocess, threading
with open("input") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as mapped:
    thread = threading.Thread(target=lambda: print(hashlib.sha256(mapped).hexdigest()))
    thread.start()
    thread.join()
database = sqlite3.connect("database")
database.execute("create table if not exists t as select 42")
print(database.execute("select * from t").fetchall(), subprocess.check_output(["wc", "input"]))
"""


@pytest.fixture(autouse=True)
def work_in_own_folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    Path("input").write_text("to be or not to be\n")


def replays_twice_with_no_input():
    for file in Path().iterdir():
        file.unlink()
    events = [run(BUILD / "tests/tools/replay_to_end", "../run").stdout for _ in range(2)]
    assert events[0] == events[1] and int(events[0]) > 50


def record(*argv, **options):
    return provenance("record", "-o", "../run", "--", *argv, **options)


def check(*argv, status=0, **options):
    assert shutil.which(argv[0]), f"{argv[0]} is not installed; scripts/check installs it"
    native = run(*argv, status=status, **options)
    recorded = record(*argv, status=status, **options)
    assert (recorded.stdout, recorded.stderr) == (native.stdout, native.stderr)
    replays_twice_with_no_input()
    return recorded.stdout


def test_ghc_compiles_and_links():
    for name in "Modules.hs", "look_here.c":
        shutil.copy(TESTPROGS / name, ".")
    result = record("ghc", "-O", "Modules.hs", "look_here.c")
    assert "Linking Modules" in result.stdout and result.stderr == ""
    assert run("./Modules", 1000, 7).stdout.strip().isdigit()
    replays_twice_with_no_input()


def test_ocamlopt_compiles_and_links():
    Path("hello.ml").write_text('let () = print_endline "hello"\n')
    assert record("ocamlopt.opt", "hello.ml", "-o", "hello").stderr == ""
    assert run("./hello").stdout == "hello\n"
    replays_twice_with_no_input()


def test_shellcheck():
    Path("script").write_text("#!/bin/sh\necho $1\n")
    assert "SC2086" in check("shellcheck", "script", status=1)


def test_hlint():
    Path("Bad.hs").write_text("f xs = concat (map show xs)\n")
    assert "concatMap" in check("hlint", "Bad.hs", status=1)


def test_ruby():
    assert '"to":2' in check("ruby", "-e", RUBY)


def test_python():
    assert "[(42,)]" in check("/usr/bin/python3", "-c", PYTHON)


@pytest.mark.parametrize("words", ["sort", "tar -cvf archive input", "gdb -nx -batch -ex p/x255",
                                   "perl -ne print(uc)"])
def test_everyday_tools(words):
    assert check(*words.split(), input="b\na\n")


def test_reading_a_terminal():
    child = pexpect.spawn(str(PROGRAM), ["record", "-o", "../run", "bash", "--norc", "-i"],
                          encoding="utf-8", timeout=TIMEOUT)
    child.sendline("read word; echo $((6 * 7)) $word; exit 3")
    child.sendline("typed")
    child.expect("42 typed")
    assert child.wait() == 3
    replays_twice_with_no_input()


def talk(port, *lines):
    with socket.create_connection(("127.0.0.1", port), TIMEOUT) as client:
        client.sendall("".join(f"{line}\n" for line in lines).encode())
        return client.makefile().read().splitlines()


@pytest.mark.parametrize("flags, options", [((), ()), (("-threaded",), ("+RTS", "-N2"))])
def test_a_server_answers_its_clients(build, flags, options):
    server = subprocess.Popen(
        [PROGRAM, "record", "-o", "../run", build("recorded/Server.hs", *flags), *options],
        text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    try:
        port = int(server.stdout.readline())
        with ThreadPoolExecutor() as pool:
            silent = pool.submit(talk, port)
            answers = list(pool.map(lambda n: talk(port, n, 10 * n, "bye"), range(1, 9)))
        assert answers == [[f"added {n}", f"added {10 * n}"] for n in range(1, 9)]
        assert silent.result() == ["too slow"]
        talk(port, "quit")
        assert server.communicate(timeout=TIMEOUT) == ("396\n", "")
    finally:
        server.kill()
    replays_twice_with_no_input()


@pytest.mark.parametrize("flags, options", [((), ()), (("-threaded",), ("+RTS", "-N2"))])
@pytest.mark.parametrize("mode", ["allocate", "count", "mix", "yield", "poll", "poll-stm"])
def test_a_loop_that_only_a_timer_or_a_thread_can_end(build, mode, flags, options):
    assert check(build("recorded/Loops.hs", *flags), mode, *options) == "ended\n"


def test_going_back_through_a_preempted_loop(build):
    program = build("recorded/signals.c", f"-I{SOURCE}/testprogs/recorded")
    record(program, "count-until-signal")
    turns = "print 'count_until_signal'::turns"
    out = by_hand(Recording(Path("../run"), ""), turns, "watch -l 'count_until_signal'::turns",
                  "reverse-continue", turns, "reverse-continue", turns, "delete", "reverse-stepi",
                  "break on_signal", "continue", turns, at="break:on_signal")
    last = int(value(out[0]))
    assert last > 10000
    assert [int(value(out[i])) for i in (3, 5, 10)] == [last - 1, last - 2, last]


def test_a_program_that_is_killed_leaves_its_heap(build):
    recorder = subprocess.Popen(
        [PROGRAM, "record", "-o", "../run", build("recorded/Server.hs")], text=True,
        stdout=subprocess.PIPE)
    assert talk(int(recorder.stdout.readline()), 1, "bye") == ["added 1"]
    program = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text()
    os.kill(int(program), signal.SIGKILL)
    assert recorder.wait(TIMEOUT) == -signal.SIGKILL
    replays_twice_with_no_input()
    census = query("census", "../run")
    assert census["moment_details"]["cause"] == "SIGKILL" and census["objects"] > 10


def test_the_child_of_a_script_is_named(build):
    shutil.copy(build("Modules.hs"), "the program")
    Path("script").write_text("#!/bin/sh\nsh -c \"'./the program' 100000 7; :\"; sleep 0.1\n")
    Path("script").chmod(0o755)
    advice = "record it directly: provenance record -- './the program' 100000 7"
    said = record("./script").stderr
    assert "The Haskell program 'the program' ran in a child" in said and advice in said
    failure = query("census", "../run", status=1)
    assert failure["error"]["code"] == "no-runtime" and advice in failure["warnings"][0]
    assert advice in provenance("census", "../run", status=1).stderr


def test_checkpoints_keep_to_their_budget(build):
    record(build("Modules.hs"), 300000, 7)
    settings = os.environ | {"PROVENANCE_NO_CACHE": "1"}
    copies, answers = [], []
    for budget in "0", "150M":
        environment = settings | {"PROVENANCE_CHECKPOINT_MEMORY": budget}
        measured = run(BUILD / "tests/tools/replay_to_end", "../run", "--copies", env=environment)
        copies.append([int(word) for word in measured.stdout.split()[1:]])
        answers.append(query("trace", "../run", "$rdi", "--at", "break:look_here", env=environment))
    assert answers[0] == answers[1]
    # Besides the snapshots there are, first, the copy that stands at the start and the running one.
    assert len(copies[0]) == 2 < len(copies[1]) and sum(copies[1][2:]) <= 150 << 20
    failure = query("census", "../run", status=2,
                    env=settings | {"PROVENANCE_CHECKPOINT_MEMORY": "lots"})
    assert "such as" in failure["error"]["message"]
