"""Strings, slices and numbers: their previews, their rows in a census, and what changes in them.

Haskell's own `show` and the heap profiler are the oracles; the rest is arithmetic on Values.hs.
"""
import re

import pytest

from harness import TESTPROGS, documents, ghc_since, provenance, query, replay
from test_heap import by_constructor, heap_profile

CELL, PLAIN_PTR, TEXT, ARRAY_HEADER = 24, 16, 32, 16
# A ByteString lost its offset, and Text went from UTF-16 to UTF-8.
PS, UNIT = (32, 1) if ghc_since(9, 6) else (40, 2)
FIRST, THIRD = "break:look_here", "break:look_here:3"


@pytest.fixture(scope="module")
def run(build, record):
    return lambda mode: record(build("Values.hs"), mode)


@pytest.fixture(scope="module")
def ask(run):
    def answer(mode, name, *args, at=FIRST, **options):
        document = query(name, run(mode).directory, *args, "--at", at, **options)
        assert not document["partial"], document["warnings"]
        return document
    return answer


def rows(census):
    return {row["type"]: row for row in census["types"]}


def test_previews_are_what_show_prints(run, ask):
    listed = ask("previews", "objects", "Shown", "--limit=99")["objects"]
    assert sorted(item["preview"] for item in listed) == sorted(run("previews").stdout.splitlines())


def test_a_string_is_listed_whole_even_if_cyclic_or_huge(ask):
    answer = ask("previews", "objects", "String")
    sizes = {item["preview"][:14]: item["size"] // CELL for item in answer["objects"]}
    assert sizes == {r'"escape\27[2J"': 10, '"roundroundrou': 5, '"hhhhhhhhhhhhh': 100000}
    for number, item in enumerate(answer["objects"], 1):
        assert item["type"] == "String" and len(item["preview"]) < 80
        inspected = ask("previews", "inspect", f"String@{number}")
        assert (inspected["address"], inspected["size"]) == (item["address"], CELL)
    census = ask("previews", "census")
    assert rows(census)["String"]["bytes"] == answer["bytes"] == 100015 * CELL
    assert ask("previews", "objects", "(:)")["bytes"] == \
        answer["bytes"] + rows(census)["GHC.Types.:"]["bytes"]
    for key in ("objects", "bytes"):
        assert sum(row[key] for row in census["types"]) == census[key]


def test_a_string_is_whole_across_indirections(ask):
    assert rows(ask("uncollected", "census"))["BLACKHOLE"]["objects"] > 20
    listed = [(item["preview"], item["size"])
              for item in ask("uncollected", "objects", "String")["objects"]]
    assert [item for item in listed if "{" in item[0]] == [('"mb{z"', 4 * CELL)] * 5
    [group] = ask("uncollected", "census", "--duplicates")["duplicates"]
    assert (group["count"], group["bytes"]) == (5, 4 * 4 * CELL)


def test_a_slice_shows_what_it_uses_and_holds(ask):
    found = {item["preview"].split()[0]: item for name in ("ByteString", "Text")
             for item in ask("previews", "objects", name)["objects"]}
    piece, foreign = found['"slice"'], found['"foreign"']
    assert (piece["bytes_used"], piece["bytes_held"]) == (5, 100000)
    assert piece["preview"] == '"slice" <uses 5 of 100000 bytes>'
    assert ask("previews", "inspect", piece["address"])["bytes_held"] == 100000
    assert ask("previews", "inspect", piece["buffer"])["size"] == 100000 + ARRAY_HEADER
    assert (foreign["bytes_used"], foreign["bytes_held"], foreign["buffer"]) == (7, None, None)
    assert found['"piece"']["bytes_used"] == 5 * UNIT
    assert found['"piece"']["bytes_held"] > 500 * UNIT
    assert found['"inthreechunks"']["bytes_used"] == 2
    assert found['"lazytext"']["bytes_used"] == 4 * UNIT


def test_a_source_type_stands_for_its_constructors(ask):
    for name, total in [("Data.ByteString.ByteString", 3), ("Data.ByteString.Lazy.ByteString", 3),
                        ("ByteString", 6), ("ShortByteString", 1), ("[Char]", 3), ("IntMap", 0)]:
        assert ask("previews", "objects", name)["total"] == total, name
    assert ask("growth", "objects", "Map")["total"] == 1000
    assert ask("growth", "objects", "Text", at=THIRD)["total"] == 0
    assert ask("growth", "objects", "String", at="exit")["type"] == "String"


def test_thunks_and_functions_have_rows_by_place(ask):
    code = [row for row in ask("previews", "census")["types"]
            if re.match("thunk:|fun:", row["type"])]
    imported = [row for row in code if "Suspended.hs:" in row["type"]]
    assert sorted((row["type"].split(":")[0], row["objects"]) for row in imported) == \
        [("fun", 50), ("thunk", 50)]
    source = (TESTPROGS / "Suspended.hs").read_text().splitlines()
    for row in imported:
        assert row["place"]["function"] == "Suspended.suspend"
        assert re.search("total|scale", source[row["place"]["line"] - 1])
    library = [row for row in code if row not in imported and not row["place"]["line"]]
    assert library and all(row["place"]["pc"] for row in library)


def test_census_tells_of_small_slices_of_big_buffers(run, ask):
    slices = ask("slices", "census")["slices"]
    assert [slices[key] for key in ("objects", "buffers", "bytes_used", "bytes_held")] == \
        [20, 20, 200, 1000000]
    assert ask("slices", "inspect", slices["example"])["bytes_used"] == 10
    text = provenance("census", run("slices").directory, "--at", FIRST).stdout
    assert "200 B used of 976.6 KiB held" in text
    assert ask("duplicates", "census")["slices"] is None


def test_duplicates_save_only_what_is_not_shared_already(ask):
    answer = ask("duplicates", "census", "--duplicates")
    groups = answer["duplicates"]
    text_buffer = ask("duplicates", "objects", "Text")["objects"][0]["buffer"]
    text_size = TEXT + ask("duplicates", "inspect", text_buffer)["size"]
    assert [(group["preview"][:6], group["count"], group["bytes"]) for group in groups] == [
        ('"bbbbb', 30, 29 * (PS + PLAIN_PTR + ARRAY_HEADER + 1000)),
        ('"plain', 100, 99 * len("plain string") * CELL),
        ('"owntt', 40, 39 * len("own") * CELL),
        ('"some ', 20, 19 * text_size),
        ('"word"', 10, 9 * PS)]
    assert answer["duplicate_bytes"] == sum(group["bytes"] for group in groups)
    assert ask("duplicates", "inspect", groups[1]["example"])["preview"] == '"plain string"'


def test_a_difference_is_that_of_the_two_censuses(run, ask):
    before, after = rows(ask("growth", "census")), rows(ask("growth", "census", at=THIRD))
    answer = ask("growth", "census", "--diff", FIRST, at=THIRD)
    assert (answer["diff"]["moment"], answer["moment"]) == (FIRST, THIRD)
    changes = {name: row["bytes_change"] for name, row in rows(answer).items()}
    assert changes == {name: after.get(name, {}).get("bytes", 0)
                       - before.get(name, {}).get("bytes", 0) for name in {*before, *after}}
    assert list(changes.values()) == sorted(changes.values(), key=abs, reverse=True)
    assert sum(changes.values()) == answer["diff"]["bytes_change"]
    assert rows(answer)["Main.Entry"]["objects_change"] == 2000
    assert rows(answer)["Data.Text.Internal.Text"]["objects_change"] == -10
    text = provenance("census", run("growth").directory, "--at", FIRST, "--diff", THIRD).stdout
    assert re.match(rf"-.* at {THIRD} to .* at {FIRST}, which is earlier", text)


def test_a_difference_leaves_gdb_where_it_was(run, ask):
    where = ["info registers rip rsp r12", "when"]
    result = replay(run("growth").directory, *where, f"provenance census --diff {FIRST} --json",
                    "provenance census --diff gc:9999 --json", *where, "break look_here",
                    "reverse-continue", "provenance census --json", at=THIRD)
    difference, failure, second = documents(result.stdout)
    assert difference == ask("growth", "census", "--diff", FIRST, at=THIRD)
    assert failure["error"]["code"] == "no-such-moment"
    lines = re.findall(r"^(?:rip|rsp|r12|Current event).*", result.stdout, re.MULTILINE)
    assert len(lines) == 8 and lines[:4] == lines[4:]
    assert rows(second)["Main.Entry"]["objects"] == 2000


def test_every_collection_agrees_with_the_heap_profiler(build, tmp_path):
    directory = tmp_path / "run"
    provenance("record", "-o", directory, "--", build("Values.hs"), "growth", "+RTS", "-hT", "-i0",
               "-A256k", cwd=tmp_path)
    samples = heap_profile((tmp_path / "Values.hp").read_text())[:8]
    assert len(samples) == 8 and samples[-1]["GHC.Types.C#"] > samples[1]["GHC.Types.C#"]
    for number, sample in enumerate(samples, 1):
        census = query("census", directory, "--at", f"gc:{number}")
        ours = by_constructor(census, "bytes")
        assert rows(census)["String"]["bytes"] > 0
        # Only a constructor's name starts with a module.
        assert {name: size for name, size in ours.items() if re.match(r"\w+\.", name)} == \
            {name: size for name, size in sample.items() if re.match(r"\w+\.", name)}, number
