"""The command line itself: usage, help, the JSON envelope, pipes and Ctrl-C."""
import json
import os
import re
import subprocess

import pexpect
import pytest

from harness import PROGRAM, SOURCE, TIMEOUT, provenance, query

QUERIES = ["census", "objects", "inspect", "retainers", "roots", "trace", "goto", "follow",
           "dominators", "stats", "sites", "calls", "export", "summary", "report"]


def test_version():
    assert re.fullmatch(r"provenance \d+\.\d+\.\d+\n", provenance("--version").stdout)


@pytest.mark.parametrize("name", ["run", "record", "replay", "shell", "doctor", *QUERIES])
def test_help(name):
    assert re.search(rf"^  {name} ", provenance("--help").stdout, re.MULTILINE)
    text = provenance(name, "--help").stdout
    assert f"Example: provenance {name}" in text
    assert provenance("help", name).stdout == text


def test_help_does_not_show_a_required_option_as_optional():
    assert "report TARGET -o FILE [--no-values]" in provenance("help", "report").stdout
    assert "|ruby-dump -o FILE [--by " in provenance("help", "export").stdout


def test_no_arguments_is_wrong_usage():
    result = provenance(status=2)
    assert "Usage" in result.stderr and not result.stdout


@pytest.mark.parametrize("words, advice", [
    ("cencus x", "Did you mean `census`?"), ("recrod", "Did you mean `record`?"),
    ("frobnicate", "provenance help"),
    ("census", "pid:N"), ("census x y", "too many"), ("census x --nope", "no option --nope"),
    ("census x --at", "needs its MOMENT"), ("census x --help=1", "takes no value"),
    ("inspect x", "'$rdi'"), ("find-retainer x", "provenance retainers TARGET"),
    ("goto x 0x1", "provenance replay"), ("census pid:x", "pid:1234"),
    ("census . --exe x", "core file")])
def test_wrong_usage(words, advice):
    result = provenance(*words.split(), status=2)
    assert advice in result.stderr and not result.stdout
    assert query(*words.split(), status=2) == {
        "schema": 1, "moment": None, "moment_details": None, "partial": False, "warnings": [],
        "assumed_layout": None,
        "error": {"code": "usage", "message": result.stderr.strip()}}


def test_options_stand_anywhere(build, record):
    directory = record(build("Phases.hs"), "short", 100000).directory
    expected = query("objects", directory, "Item", "--limit", 2, "--at", "gc:1")
    assert len(expected["objects"]) == 2
    for words in (["--json", "--at", "gc:1", "objects", "--limit=2", directory, "Item"],
                  ["objects", "--at=gc:1", "--json", directory, "--limit", 2, "--", "Item"]):
        assert json.loads(provenance(*words).stdout) == expected
    assert "whole number" in provenance("objects", directory, "Item", "--limit=-1", status=2).stderr


def test_a_name_cannot_drive_the_terminal_or_break_the_json():
    name = os.fsdecode(b"\x1b[2J\xff")
    assert "\\x1b[2J\\xff" in provenance("census", name, status=1).stderr
    assert "\x1b[2J\ufffd" in query("census", name, status=1)["error"]["message"]


def test_a_closed_pipe_is_quiet_and_a_full_disk_is_not():
    def help_into(output):
        result = subprocess.run([PROGRAM, "--help"], stdout=output, stderr=subprocess.PIPE)
        return result.returncode, result.stderr

    reader, writer = os.pipe()
    os.close(reader)
    assert help_into(writer) == (0, b"")
    os.close(writer)
    with open("/dev/full", "w") as full:
        assert help_into(full) == (1, b"Cannot write the answer: No space left on device.\n")


def test_a_terminal_shows_progress_and_ctrl_c_cancels(build, record):
    directory = record(build("Modules.hs"), 100000, 1231).directory
    # Stopping at each of the collector's millions of calls leaves time to interrupt.
    words = ["census", str(directory), "--at", "break:evacuate:999999999", "--json"]
    with pexpect.spawn(str(PROGRAM), words, env={**os.environ, "TERM": "xterm"},
                       timeout=TIMEOUT) as terminal:
        terminal.expect_exact("...")
        terminal.sendintr()
        terminal.expect_exact('"code": "cancelled"')
        terminal.expect(pexpect.EOF)
        assert terminal.wait() == 1


def test_every_error_code_is_documented():
    codes = re.findall(r'X\(PV_ERR_\w+, "(.+?)"\)', (SOURCE / "lib/base/error.h").read_text())
    reference = (SOURCE / "docs/reference.md").read_text()
    assert codes and [code for code in codes if f"| `{code}` |" not in reference] == []
