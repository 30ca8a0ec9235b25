"""Text from the target stays text in every export, and --no-values keeps the heap's out."""
import functools
import gzip
import json
import os
import shutil
from urllib.parse import unquote

import pytest

from harness import OCAMLOPT, provenance, query, run
from snapshot_readers import READERS
from viewers import drawing, flame_graph, folded_stacks, hp_picture, hp_samples, pprof, pprof_top

SECRET = "hunter2</script>"
ARGUMENT = os.fsdecode(SECRET.encode() + b"\"'\n\xff\\")
PROGRAM_NAME = os.fsdecode(b"\\) quit \"\n\xff<script>;")
# What overwrites each PLACEHOLDER in the executable, and how an export shows that.
NAMES = {b'</script>"\n': r'</script>"\n', b");&lt;\xff\\N 7": r");&lt;\xff\N 7"}
OCAML = """# 1 "PLACEHOLDER.ml"
let[@inline never] makePLACEHOLDER () = ref (String.concat "" [Sys.argv.(1); "."])
let[@inline never] closurePLACEHOLDER held = Sys.opaque_identity (fun () -> held)
let kept = closurePLACEHOLDER (makePLACEHOLDER ())
"""


def alike(text):
    """A name that came by way of a query's JSON has U+FFFD for what was not UTF-8."""
    return text.replace("\ufffd", r"\xff")


@pytest.fixture(scope="module", params=[(language, name) for language in ("haskell", "ocaml")
                                        for name in NAMES], ids=str)
def hostile(request, build, tmp_path_factory):
    """Exports a program whose own name, symbols, source's name and string are all hostile."""
    language, name = request.param
    folder = tmp_path_factory.mktemp("hostile")
    if language == "haskell":
        plain, at, subject = build("Hostile.hs"), "break:look_here", "$rdi"
    else:
        plain, at, subject = folder / "plain", "exit", None
        (folder / "plain.ml").write_text(OCAML)
        run(OCAMLOPT, "-g", "plain.ml", "-o", plain, cwd=folder)
    program = shutil.copy(plain, folder / PROGRAM_NAME)
    program.write_bytes(plain.read_bytes().replace(b"PLACEHOLDER", name))
    provenance("record", "-o", folder / "run", "--", program, ARGUMENT)
    if not subject:
        [subject] = (row["address"] for row in query(
            "objects", folder / "run", "string", "--at", at, "--limit", 999)["objects"]
            if SECRET in row["preview"] and row["preview"].endswith('."'))

    @functools.cache
    def export(kind, *options):
        path = tmp_path_factory.mktemp("export") / f"heap.{kind}"
        answer = query("export", folder / "run", "--at", at, "--format", kind, "-o", path, *options)
        content = gzip.decompress(path.read_bytes()) if kind == "pprof" else path.read_bytes()
        assert kind == "pprof" or all(c >= " " or c in "\t\n" for c in content.decode("utf-8"))
        assert (b"hunter2" in content) == any("--no-values" in line for line in answer["warnings"])
        return path

    export.shown, export.subject = NAMES[name], subject
    return export


def test_pprof(hostile):
    path = hostile("pprof", "--exact")
    assert any(f"{hostile.shown}." in name for name in pprof_top(path, "inuse_space", "-lines"))
    assert "File: " + r'\) quit "\n\xff<script>;' in pprof(path, "-top")


@pytest.mark.parametrize("by", ["blame", "retainer"])
def test_folded(hostile, by):
    path = hostile("folded", "--by", by, "--lines")
    stacks = folded_stacks(path)
    shown = hostile.shown.replace(";", r"\x3b")
    assert any(shown in alike(frame).replace("_7", " 7") for frames in stacks for frame in frames)
    assert not any(frames[-1].endswith(" 7") for frames in stacks)
    assert flame_graph(path)["all"] == sum(stacks.values())


def test_hp(hostile):
    path = hostile("hp", "--by", "blame")
    bands = [name for name in hp_samples(path)[-1][1]
             if hostile.shown.replace(" ", "_") in unquote(name)]
    page = hp_picture(path)
    assert bands and "quit" in page and "bytes" in page


@pytest.mark.parametrize("read", READERS)
def test_heapsnapshot(hostile, read):
    path = hostile("heapsnapshot")
    assert any(node.type == "string" and SECRET in node.name for node in read(path))
    assert any(hostile.shown in alike(text) for text in json.loads(path.read_text())["strings"])


def test_dot(hostile):
    picture = drawing(hostile("dot", "--object", hostile.subject))
    assert picture.title.startswith(r'\) quit "\n\xff<script>;: ')
    assert any(hostile.shown in alike(label) for label in picture.nodes)
    assert any("hunter2" in label for label in picture.nodes)


def test_no_values(hostile):
    for words in ["heapsnapshot"], ["dot", "--object", hostile.subject], ["jsonl"]:
        assert b"hunter2" not in hostile(*words, "--no-values").read_bytes()
