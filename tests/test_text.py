"""Text from the target stays text, and odd paths work, in every front end."""
import json
import os
import shutil

import pytest

from harness import TESTPROGS, documents, provenance, replay, run

AT = "--at", "break:look_here"
NASTY = b"\"'\x1b[31m\n\xff$(touch pwned)`touch pwned`; shell touch pwned"


def is_harmless(text):
    return not any(character < " " and character != "\n" or "\x7f" <= character <= "\x9f"
                   for character in text)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """The program's name, its source's name, a symbol and a string are all hostile."""
    folder = tmp_path_factory.mktemp("é ü") / os.fsdecode(b"a " + NASTY)
    folder.mkdir()
    for name in "Hostile.hs", "look_here.c":
        shutil.copy(TESTPROGS / name, folder.parent)
    run("ghc", "-v0", "-O", "-g", "Hostile.hs", "look_here.c", cwd=folder.parent)
    program = folder / os.fsdecode(NASTY)
    source = (folder.parent / "Hostile").read_bytes()
    program.write_bytes(source.replace(b"PLACEHOLDER", b"\x1b[2J\n\"'\xff\xc2\x9b!"))
    program.chmod(0o755)
    directory = folder / os.fsdecode(b"run " + NASTY)
    provenance("record", "-o", directory, "--", program, os.fsdecode(NASTY))
    return directory


@pytest.mark.parametrize("words", [
    "census", "census --duplicates", "objects String", "inspect $rdi", "trace $rdi",
    "retainers $rdi --sites", "roots", "dominators", "sites", "calls", "summary"])
def test_on_the_command_line(recording, words):
    name, *rest = words.split()
    text = provenance(name, recording, *rest, *AT)
    assert is_harmless(text.stdout + text.stderr)
    raw = provenance(name, recording, *rest, *AT, "--json").stdout
    assert raw.isascii() and is_harmless(raw) and json.loads(raw)["schema"] == 1


def test_the_hostile_names_are_really_there(recording):
    out = provenance("trace", recording, "$rdi", *AT).stdout
    assert out.count(r"\x1b[2J\n") >= 2
    assert "touch pwned" in provenance("inspect", recording, "$rdi", *AT).stdout


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_in_gdb(recording, tmp_path, locale):
    result = replay(recording, "provenance trace $rdi --json",
                    "provenance trace $rdi --timeline gdb --json", "echo <",
                    "provenance trace $rdi", "echo >", at="break:look_here", cwd=tmp_path,
                    env=os.environ | {"LC_ALL": locale})
    direct, through_gdb = documents(result.stdout)
    assert direct["allocation"]["line"] == through_gdb["allocation"]["line"] is not None
    text = result.stdout[result.stdout.rindex("\n<"):]
    assert is_harmless(text) and "was allocated by" in text
    assert not list(tmp_path.iterdir()) and not list(recording.parent.parent.glob("**/pwned"))


def test_in_exports_and_the_shell(recording, tmp_path):
    for kind in "jsonl", "events":
        provenance("export", recording, "--format", kind, "-o", tmp_path / kind, *AT)
        assert all(json.loads(line) for line in (tmp_path / kind).read_text("ascii").splitlines())
    result = provenance("shell", recording, *AT, input="census\ntrace $rdi\n")
    assert is_harmless(result.stdout + result.stderr) and "was allocated by" in result.stdout
    assert is_harmless(provenance("doctor", recording).stdout)
