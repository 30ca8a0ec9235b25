"""`provenance shell`, and completion and results in GDB and bash, through a real terminal."""
import os
import re

import pexpect
import pytest

from gdb_session import Terminal, by_hand, value
from harness import PROGRAM, SOURCE, TIMEOUT, documents, provenance

AT = "--at", "break:look_here"
PROMPT = r"\(provenance\) "


@pytest.fixture(scope="module")
def modules(build, record):
    return record(build("Modules.hs"), 20000, 1231)


@pytest.fixture
def spawn(tmp_path):
    children = []

    def start(*words, **settings):
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(tmp_path),
            "TERM": "xterm",
            "NO_COLOR": "1",
            "INPUTRC": "/dev/null",
            **settings}
        children.append(
            pexpect.spawn(str(words[0]), [str(word) for word in words[1:]], encoding="utf-8",
                          timeout=TIMEOUT, dimensions=(200, 200), env=environment))
        return children[-1]

    yield start
    for child in children:
        child.close(force=True)


def ask(shell, keys):
    shell.send(keys + "\r")
    shell.expect(r"\n")
    shell.expect(PROMPT)
    return shell.before


def start_shell(spawn, recording, **settings):
    shell = spawn(PROGRAM, "shell", recording.directory, *AT, **settings)
    shell.expect(PROMPT)
    return shell


def test_numbered_results_and_moments(spawn, modules):
    shell = start_shell(spawn, modules)
    address = re.search(r"%3 .*?(0x[0-9a-f]+)", ask(shell, "objects Module --limit 5"))[1]
    assert f"Main.Module at {address} was allocated by Main.from" in ask(shell, "trace %3")
    assert "There is no %99" in ask(shell, "inspect %99")
    assert "Moment: gc:2." in ask(shell, "at gc:2")
    assert "may hold another object" in ask(shell, "inspect %3")
    assert "no gc:99999" in ask(shell, "at gc:99999")
    assert "Moment: gc:2." in ask(shell, "census")
    shell.sendeof()
    assert shell.wait() == 0


def test_completion(spawn, modules):
    shell = start_shell(spawn, modules)
    assert "20,000" in ask(shell, "obj\tMain.Modu\t--lim\t1")
    assert "was allocated by" in ask(shell, "tra\tModul\t7")
    assert "Moment: peak" in ask(shell, "at pe\t")


def test_history_outlasts_the_shell(spawn, modules):
    shell = start_shell(spawn, modules)
    assert "Usage: roots" in ask(shell, "help roots")
    shell.sendline("quit")
    assert shell.wait() == 0
    assert "Usage: roots" in ask(start_shell(spawn, modules), "\x12help r")


def test_ctrl_c_cancels_only_the_query_or_the_line(spawn, modules):
    shell = start_shell(spawn, modules)
    shell.sendline("sites --allocated --exact")
    shell.expect("will take about")
    shell.sendintr()
    shell.expect("Cancelled")
    shell.expect(PROMPT)
    shell.send("half a line")
    shell.expect("half a line")
    shell.sendintr()
    shell.expect(PROMPT)
    assert "Moment: break:look_here" in ask(shell, "census")


@pytest.mark.parametrize("settings, coloured", [({
    "NO_COLOR": ""}, True), ({}, False), ({
        "NO_COLOR": "",
        "TERM": "dumb"}, False)])
def test_colour(spawn, modules, settings, coloured):
    child = spawn(PROGRAM, "trace", modules.directory, "$rdi", *AT, **settings)
    assert bool(re.search(r"\x1b\[[\d;]*m", child.read())) == coloured


def test_a_script(modules):
    script = (
        "\ufeff# How many?\r\n\r\nat break:look_here\r\n"
        "  objects Module --limit 2 --json  # two\r\n"
        "frobnicate\r\nprovenance inspect '%2' --json")
    result = provenance("shell", modules.directory, input=script, status=2)
    listed, inspected = documents(result.stdout)
    assert inspected["address"] == listed["objects"][1]["address"]
    assert "no command `frobnicate`" in result.stderr and "line 5" in result.stderr
    assert "(provenance)" not in result.stdout
    assert provenance("shell", modules.directory, input="quit\nfrobnicate\n").stdout == ""
    refused = provenance("shell", modules.directory, input="# Old Mac\rcensus\r", status=2)
    assert "carriage return" in refused.stderr


def test_pasted_addresses(modules):
    address = documents(provenance("inspect", modules.directory, "$rdi", "--json",
                                   *AT).stdout)[0]["address"]
    tagged = f"{int(address, 16) + 1:#x}"
    forms = [
        address.upper(), tagged, f"(StgClosure *) {tagged}", f"$3 = (void *) {tagged}",
        f"{address}:", f"{address} = main:Main.Module(0x1, 7#)", f"{int(address, 16):#018x}",
        str(int(address, 16))]
    script = "".join(f"inspect --json {form}\n" for form in forms)
    found = documents(provenance("shell", modules.directory, *AT, input=script).stdout)
    assert [each["address"] for each in found] == [address] * len(forms)


def test_gdb_has_results_in_variables(modules):
    out = by_hand(modules, "provenance objects Module --limit 3", "print/x $pv3", "print/x $pv",
                  "provenance inspect $pv2", "provenance trace $pv2 --timeline gdb",
                  at="break:look_here")
    first, second, third = re.findall(r"0x42[0-9a-f]+", out[0])[:3]
    assert (value(out[1]), value(out[2])) == (third, first)
    assert second in out[3] and f"{second} was allocated by" in out[4]


def test_gdb_completes_and_labels(modules):
    with Terminal(modules, *AT) as terminal:
        for typed, completed in [("provenance si", "provenance sites"),
                                 ("provenance sites --ty", "--type"),
                                 ("provenance sites --by p", "--by pc"),
                                 ("find-retainer Main.Mod", "Main.Module"),
                                 ("provenance trace Modu", "trace Module@"),
                                 ("provenance trace look_h", "look_here")]:
            assert completed in terminal.ask(f"complete {typed}")
        assert re.search(r"^\$pv2 .*0x42", terminal.ask("provenance objects Module"), re.MULTILINE)
        assert "Example: provenance sites" in terminal.ask("help provenance sites")


def test_bash_completes(spawn, modules, tmp_path):
    (tmp_path / "a recording").mkdir()
    bash = spawn("bash", "--norc", "-i", PS1="ready> ",
                 PATH=f"{PROGRAM.parent}:{os.environ['PATH']}")
    bash.sendline(f"cd {tmp_path}; source {SOURCE}/cli/provenance.bash")
    for typed, completed in [("si\ta\t --exa\t--at pe\t", r"sites a\ recording/ --exact --at peak"),
                             ("rec\t--eng\tr\t", "record --engine rr"),
                             ("census x --at=ex\t", "--at=exit")]:
        bash.send(f"provenance {typed}\x01#\r")
        bash.sendline("history 2; echo done$?")
        bash.expect("done0")
        assert completed in re.sub(" +", " ", bash.before)
