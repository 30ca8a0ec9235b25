"""Random heaps, against the collector and against the definition of a dominator.

Each run draws new seeds. PROVENANCE_SEED=N repeats the heap of a failure, and
PROVENANCE_HEAPS=N tries more of them.
"""
import collections
import os
import random

import pytest

from harness import documents, gdb

COUNT = 200
ROOTS = "roots"
SEED = os.environ.get("PROVENANCE_SEED")
HEAPS = 1 if SEED else int(os.environ.get("PROVENANCE_HEAPS", 8))
# In bytes: the constructor's size, and that of its primitive object before and for each item.
SIZES = {"Leaf": (16, 0, 0), "Pair": (32, 0, 0), "Cell": (24, 16, 0), "Small": (24, 16, 8),
         "Array": (24, 32, 8), "Pinned": (24, 16, 8)}


class Heap:
    """The program's own description. A node is a number, and its primitive object is (number,)."""

    def __init__(self, text):
        lines = collections.defaultdict(list)
        for word, *rest in map(str.split, text.splitlines()):
            lines[word].append([int(each) if each[-1].isdigit() else each for each in rest])
        self.kept = {n for n, in lines["kept"]}
        self.addresses, self.kinds, self.sizes = {}, {}, {}
        self.edges = collections.defaultdict(set)
        for n, address, kind, length in lines["node"]:
            self.addresses[n], self.kinds[n] = hex(address), kind
            self.sizes[n], header, item = SIZES[kind]
            if header:
                self.sizes[n, ] = header + item * length
                self.edges[n].add((n,))
        for (n, _), target in {(n, index): target for n, index, target in lines["slot"]}.items():
            if target >= 0:
                self.edges[(n,) if (n,) in self.sizes else n].add(target)
        self.edges[ROOTS] = {n for _, n in lines["root"]}
        # The list of weak pointers keeps each of them, so a value lives as long as its key.
        for key, value in lines["weak"]:
            self.edges[key].add(value)
        self.live = self.reached(without=None)
        self.retained = {vertex: self.live - self.reached(without=vertex) for vertex in self.live}

    def reached(self, without):
        seen, pending = set(), [ROOTS]
        while pending:
            found = self.edges[pending.pop()] - seen - {without}
            seen |= found
            pending += found
        return seen

    def dominator(self, vertex):
        """Of the others without which it would die, the one that retains the least."""
        others = [other for other in self.live - {vertex} if vertex in self.retained[other]]
        return min(others, key=lambda other: len(self.retained[other]), default=None)

    def retained_bytes(self, vertex):
        return sum(self.sizes[each] for each in self.retained[vertex])


def examine(program, seed, folder):
    """The description, and the answers about each node and each type, from one run."""
    out = folder / "out"
    about_nodes = ["dominators {} --limit 1000", "objects Pair --retained-by {} --limit 1000"]
    about_types = [f"objects Main.{kind} --sort retained --limit 1000" for kind in SIZES]
    script = folder / "ask.py"
    script.write_text(f"nodes = [row.split()[2] for row in open({str(out)!r}) if 'node' in row]\n"
                      f"asked = [form.format(n) for form in {about_nodes} for n in nodes]\n"
                      f"for words in asked + {about_types}:\n"
                      "    gdb.execute(f'provenance {words} --json')\n")
    result = gdb("break *look_here", f"run {seed} {COUNT} +RTS -A64m -I0 > {out}",
                 f"source {script}", "continue", args=[program])
    answers = documents(result.stdout)
    assert len(answers) == 2 * COUNT + len(SIZES) and not any(each["partial"] for each in answers)
    return Heap(out.read_text()), answers[:COUNT], answers[COUNT:2 * COUNT], answers[2 * COUNT:]


def check_dominators(heap, answers):
    addresses = dict(heap.addresses)
    for n in heap.kept:
        # A node is the only one to point to its primitive object, which no other child looks like.
        for row in answers[n]["dominators"]:
            if not row["type"].startswith("Main."):
                addresses[n, ] = row["address"]
    dominators = {vertex: heap.dominator(vertex) for vertex in heap.live}
    for n in heap.kept:
        answer = answers[n]
        assert answer["retained"] == heap.retained_bytes(n)
        assert answer["retained_objects"] == len(heap.retained[n])
        assert {row["address"]: row["retained"] for row in answer["dominators"]} == {
            addresses[child]: heap.retained_bytes(child)
            for child in heap.live if dominators[child] == n}
        found = (answer["dominated_by"] or {}).get("address")
        if dominators[n] is None:
            assert found not in addresses.values()
        else:
            assert found == addresses[dominators[n]]


@pytest.mark.parametrize("attempt", range(HEAPS))
def test_a_random_heap(build, tmp_path, attempt):
    seed = int(SEED or random.randrange(2**32))
    print(f"PROVENANCE_SEED={seed}")
    heap, dominators, pairs, listings = examine(build("RandomHeap.hs"), seed, tmp_path)
    numbers = {address: n for n, address in heap.addresses.items()}

    listed = [row for listing in listings for row in listing["objects"]]
    assert {numbers[row["address"]] for row in listed} == heap.kept
    assert {n for n in range(COUNT) if dominators[n]["reachable"]} == heap.kept
    assert heap.kept == heap.live & heap.kinds.keys()

    check_dominators(heap, dominators)
    for listing in listings:
        expected = [heap.retained_bytes(numbers[row["address"]]) for row in listing["objects"]]
        assert [row["retained"] for row in listing["objects"]] == sorted(expected, reverse=True)
    for n, answer in enumerate(pairs):
        expected = {each for each in heap.retained.get(n, ()) if heap.kinds.get(each) == "Pair"}
        assert {numbers[row["address"]] for row in answer["objects"]} == expected
        assert answer["total"] == len(expected)
