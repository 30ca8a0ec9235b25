"""Builds the OCaml programs that use probe.ml, and reads what they say of themselves."""
import collections
import re
from typing import NamedTuple

from harness import TESTPROGS, documents, provenance

PROBE = "ocaml/probe_stubs.c", "ocaml/probe.ml"
WORD = 8


class Sighting(NamedTuple):
    address: int
    gc: int


def build_probed(build, name, *flags):
    return build(f"ocaml/{name}.ml", *flags, "probe_stubs.c", "probe.ml", beside=PROBE)


def sightings(output):
    """{name: where it was as it was made, and at each report}. A freed object is at 0."""
    found = collections.defaultdict(list)
    for name, address, gc in re.findall(r"^at (\S+) (\d+) (\d+)$", output, re.MULTILINE):
        found[name].append(Sighting(int(address), int(gc)))
    return dict(found)


def figures(output, prefix):
    return {name: int(value)
            for name, value in re.findall(rf"^{prefix} (\S+) (\d+)$", output, re.MULTILINE)}


def line_of(program, mark):
    """The number of the line that ends with this comment."""
    lines = (TESTPROGS / "ocaml" / f"{program}.ml").read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if line.endswith(f"(* {mark} *)"))
    return number


def ask_all(target, queries, *options):
    """{name: its query's document}, all from one shell."""
    script = "".join(f"{words} --json\n" for words in queries.values())
    result = provenance("shell", target, *options, input=script, status=None)
    answers = documents(result.stdout)
    assert len(answers) == len(queries), result.stderr
    return dict(zip(queries, answers))


def ask_about(target, query, seen, report, *options):
    """The same query about each object that was there at this report."""
    return ask_all(target, {name: f"{query} {places[report].address:#x}"
                            for name, places in seen.items() if places[report].address}, *options)
