"""`export`, against the other queries and the runtime's own account."""
import json
import os
import resource
import shutil
from pathlib import Path

import pytest

from harness import provenance, query

AT = "--at", "break:look_here"


@pytest.fixture(scope="module")
def modules(build, record):
    return record(build("Modules.hs"), 20000, 1231).directory


def export(target, kind, path, *more):
    summary = query("export", target, "--format", kind, "-o", path, *AT, *more)
    records = [json.loads(line) for line in path.read_text().splitlines()]
    assert (summary["records"], summary["bytes"]) == (len(records), path.stat().st_size)
    return records


def test_jsonl_is_the_whole_graph(modules, tmp_path):
    records = export(modules, "jsonl", tmp_path / "graph é.jsonl")
    nodes = {each["address"]: each for each in records if each["record"] != "root"}
    pending = [each["address"] for each in records if each["record"] == "root"]
    reached = set()
    while pending:
        if (address := pending.pop()) not in reached:
            reached.add(address)
            pending += [
                edge["address"] for edge in nodes[address]["referents"] if edge["address"] in nodes]
    objects = [each for each in nodes.values() if each["record"] == "object"]
    census = query("census", modules, *AT)
    assert reached == set(nodes)
    assert (len(objects), sum(each["size"]
                              for each in objects)) == (census["objects"], census["bytes"])
    assert sum(each["type"] == "Main.Module" for each in objects) == 20000


def test_the_events_of_one_object_are_its_trace(modules, tmp_path):
    events = export(modules, "events", tmp_path / "events", "--object", "$rdi")
    trace = query("trace", modules, "$rdi", *AT)
    birth, *moves, death = (each for each in events if "object" in each)
    assert (birth["event"], death["event"]) == ("birth", "death")
    assert (birth["address"], birth["gc"]) == (trace["allocation"]["address"],
                                               trace["allocation"]["gc"])
    assert birth["blame"]["function"] == "Main.fromParser"
    assert birth["at_moment"] == trace["address"]
    assert [(each["gc"], each["from"], each["to"]) for each in moves[:len(trace["moves"])]] == [
        (each["gc"], each["from"], each["to"]) for each in trace["moves"]]


def test_moves_and_deaths_lie_within_their_collections(modules, tmp_path):
    events = export(modules, "events", tmp_path / "events", "--allocated", "--samples", 500)
    where, under_way, ended = {}, None, 0
    for each in events:
        if each["event"] == "gc_start":
            assert under_way is None and each["gc"] == ended + 1
            under_way = each["gc"]
        elif each["event"] == "gc_end":
            ended, under_way = under_way, None
        elif each["event"] == "birth":
            assert under_way is None and each["gc"] == ended
            where[each["object"]] = each["address"]
        else:
            assert each["gc"] == under_way
            assert where.pop(each["object"]) == each.get("from", each.get("address"))
            where.update({each["object"]: each["to"]} if each["event"] == "move" else {})
    assert sum(each["event"] == "birth" for each in events) == 500 and len(where) < 50
    assert ended == len(query("stats", modules)["history"])


def test_a_file_appears_whole_or_not_at_all(modules, tmp_path):
    path = tmp_path / "graph"
    path.write_text("the old one")
    words = "export", modules, "--format", "jsonl", "-o", path, *AT
    result = provenance(
        *words, status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE,
                                                                (99999, 99999)))
    assert "Cannot write" in result.stderr and "too large" in result.stderr
    assert path.read_text() == "the old one" and os.listdir(tmp_path) == ["graph"]
    assert "No such file" in provenance(*words, "-o", tmp_path / "no" / "x", status=1).stderr


@pytest.mark.parametrize("words, advice", [
    ("-o x", "needs --format"), ("--format svg -o x", "jsonl"), ("--format jsonl", "-o FILE"),
    ("--format jsonl -o x --exact", "does not apply")])
def test_wrong_usage(modules, tmp_path, words, advice):
    assert advice in provenance("export", modules, *words.split(), status=2, cwd=tmp_path).stderr
    assert not os.listdir(tmp_path)


def test_what_a_query_reads_is_never_replaced(build, modules, tmp_path):
    copy = shutil.copytree(modules, tmp_path / "run")
    (tmp_path / "link").symlink_to(copy / "log")
    (copy / "files" / "9-data").write_text("no program")
    program = Path(shutil.copy(build("Modules.hs"), tmp_path))
    for path in copy / "log", tmp_path / "link", copy / "files" / "9-data", program:
        before = path.read_bytes()
        result = provenance("export", copy, "--format", "jsonl", "-o", path, *AT, status=2)
        assert "would be lost" in result.stderr and path.read_bytes() == before
    for _ in range(2):
        assert export(copy, "jsonl", copy / "heap.jsonl")


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_standard_output_has_the_export_alone(modules, tmp_path, name):
    words = "export", modules, "--format", "jsonl", "-o", name, *AT
    result = provenance(*words, cwd=tmp_path)
    assert result.stderr.startswith("Wrote ") and not os.listdir(tmp_path)
    assert list(map(json.loads, result.stdout.splitlines())) == export(
        modules, "jsonl", tmp_path / "file")
    assert "standard output" in query(*words, status=2)["error"]["message"]
