"""Cores whose heaps are corrupt: any answer is marked, and nothing crashes, hangs or runs away."""
import json
import random
import resource
import shutil
import struct

import pytest

from harness import gdb, provenance, query, run

HEAP = 0x4200000000
MOST_MEMORY = 1 << 30
QUERIES = [("census", "--duplicates"), ("dominators",), ("retainers", "Marker"), ("roots",),
           ("objects", "THUNK"), ("stats",), ("trace", "Marker@1"), ("inspect", "TSO@1"),
           *(("export", "--format", kind, "-o", "graph")
             for kind in ("jsonl", "heapsnapshot", "folded", "dot"))]


class Core:
    def __init__(self, path, program):
        self.path, self.program = path, program
        header = path.read_bytes()[:1 << 16]
        [table], [count] = struct.unpack_from("Q", header, 32), struct.unpack_from("H", header, 56)
        self.segments = [struct.unpack_from("IIQQQQ", header, table + 56 * i) for i in range(count)]

    def offset(self, address):
        return next(offset + address - start for kind, _, offset, start, _, size in self.segments
                    if kind == 1 and start <= address < start + size)

    def symbol(self, name):
        return next(int(line.split()[0], 16) for line in run("nm", self.program).stdout.splitlines()
                    if line.endswith(f" {name}"))

    def with_words(self, folder, words):
        with open(shutil.copy(self.path, folder), "r+b") as copy:
            for address, word in words.items():
                copy.seek(self.offset(address))
                copy.write(struct.pack("Q", word % 2**64))
        return folder / self.path.name


@pytest.fixture(scope="module")
def core(build, tmp_path_factory):
    path, program = tmp_path_factory.mktemp("core") / "core", build("Zoo.hs")
    gdb("break look_here", "run", f"gcore {path}", args=["--args", program, "+RTS", "-A4m"])
    return Core(path, program)


@pytest.fixture(scope="module")
def live(core, tmp_path_factory):
    """The live objects, by type."""
    graph = tmp_path_factory.mktemp("graph") / "graph"
    provenance("export", core.path, "--format", "jsonl", "-o", graph)
    by_type = {}
    for row in map(json.loads, graph.read_text().splitlines()):
        if "size" in row and int(row["address"], 16) >= HEAP:
            by_type.setdefault(row["type"], []).append((int(row["address"], 16), row["size"]))
    return list(by_type.values())


def limit_memory():
    resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))


def damage(chance, core, live):
    """Words of objects of any type, of their blocks' descriptors, and of the runtime's tables."""
    tables = [core.symbol(name) for name in ("MainCapability", "stable_ptr_table", "SPT_size",
                                             "dyn_caf_list", "generations", "stats", "nurseries")]
    contents = core.path.read_bytes()
    for _ in range(chance.choice([1, 10, 300])):
        address, size = chance.choice(chance.choice(live))
        other, _ = chance.choice(chance.choice(live))
        descriptor = address & ~0xfffff | address >> 6 & 0x3fc0
        place = chance.choices([address + 8 * chance.randrange(min(size // 8, 20)),
                                descriptor + 8 * chance.randrange(8),
                                chance.choice(tables) & ~7], [200, 40, 1])[0]
        [header] = struct.unpack_from("Q", contents, core.offset(other))
        yield place, chance.choice([0, -1, chance.getrandbits(64), chance.getrandbits(24), header,
                                    other, other + 1, other + 8, address, descriptor])


@pytest.mark.parametrize("seed", range(30))
def test_random_damage(core, live, tmp_path, seed):
    damaged = core.with_words(tmp_path, dict(damage(random.Random(seed), core, live)))
    for name, *words in QUERIES:
        result = provenance(name, damaged, *words, "--json", status=None, cwd=tmp_path,
                            preexec_fn=limit_memory)
        assert result.returncode in (0, 1), (name, result.stderr)
        assert json.loads(result.stdout).get("error", {}).get("code") != "out-of-memory", name
    damaged.unlink()


def test_a_broken_header_is_named(core, tmp_path):
    marker = int(query("inspect", core.path, "Marker@1")["address"], 16)
    census = query("census", core.with_words(tmp_path, {marker: 0x1230}))
    assert census["partial"] and hex(marker) in census["warnings"][0]
    assert "damaged" in census["warnings"][0]


def test_broken_tables_are_named(core, tmp_path):
    damaged = core.with_words(tmp_path, {core.symbol("generations"): HEAP})
    error = query("census", damaged, status=1)["error"]
    assert error["code"] == "bad-heap" and "damaged" in error["message"]


def test_a_heap_past_the_largest_is_refused(core, tmp_path):
    huge = core.with_words(tmp_path, {core.symbol("mblock_high_watermark"): HEAP + (40 << 30)})
    error = query("census", huge, status=1)["error"]
    assert error["code"] == "unsupported" and "40 GiB" in error["message"]
    assert "32 GiB" in error["message"]
