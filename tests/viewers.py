"""Reads each export back with the program that people open it in."""
import collections
import gzip
import re
from typing import NamedTuple
from xml.etree import ElementTree

from harness import run

FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
SVG = "{http://www.w3.org/2000/svg}"


def quietly(*command, **options):
    result = run(*command, **options)
    assert not result.stderr
    return result.stdout


def pprof(path, *options):
    assert gzip.decompress(path.read_bytes())
    return quietly("go", "tool", "pprof", *options, path)


def pprof_top(path, sample_type, *options):
    """{name: (its own amount, its inclusive amount)}"""
    unit = ["-unit=B"] if sample_type.endswith("space") else []
    text = pprof(path, "-top", "-nodefraction=0", f"-sample_index={sample_type}", *unit, *options)
    rows = re.findall(r"^ *(\d+)B? +\S+% +\S+% +(\d+)B? +\S+% +(.*)$", text, re.MULTILINE)
    return {name: (int(own), int(inclusive)) for own, inclusive, name in rows}


def own_amounts(top):
    return {name: own for name, (own, _) in top.items() if own}


def flame_graph(path):
    """{frame: bytes}, over every box of flamegraph.pl's picture. The whole is "all"."""
    picture = quietly("perl", FLAMEGRAPH, "--minwidth=0", "--countname=bytes", path)
    boxes = collections.Counter()
    for title in ElementTree.fromstring(picture).iter(f"{SVG}title"):
        name, size = re.fullmatch(r"(.*) \(([\d,]+) bytes, [\d.]+%\)", title.text).groups()
        boxes[name] += int(size.replace(",", ""))
    return boxes


def folded_stacks(path):
    """{frames: bytes}"""
    rows = [line.rpartition(" ") for line in path.read_text().splitlines()]
    stacks = {tuple(frames.split(";")): int(size) for frames, _, size in rows}
    assert len(stacks) == len(rows)
    return stacks


def hp_picture(path):
    """The text on the page that hp2ps draws, as Ghostscript runs it."""
    quietly("hp2ps", "-c", "-t0", "-g", path.name, cwd=path.parent)
    return quietly("gs", "-q", "-dSAFER", "-sDEVICE=txtwrite", "-o", "-", path.with_suffix(".ps"))


def hp_samples(path):
    """[(position, {band: bytes})]"""
    samples = []
    for position, body in re.findall(r"^BEGIN_SAMPLE (\S+)\n(.*?)^END_SAMPLE \1$",
                                     path.read_text(), re.MULTILINE | re.DOTALL):
        bands = [line.split() for line in body.splitlines()]
        samples.append((float(position), {name: int(size) for name, size in bands}))
        assert len(samples[-1][1]) == len(bands)
    return samples


class Drawing(NamedTuple):
    """Each label is the text that Graphviz draws, with its lines between newlines."""
    title: str
    nodes: list
    edges: list  # of (from, label, to)

    def only_edge_from(self, node):
        [edge] = [edge for edge in self.edges if edge[0] == node]
        return edge


def drawing(path):
    """Read from the SVG, as Graphviz 14's JSON doubles each backslash."""
    def text(item):
        return "\n".join(line.text for line in item.iterfind("{*}text")).replace("\xa0", " ")

    def parts(kind):
        found = graph.findall(f"{{*}}g[@class='{kind}']")
        found.sort(key=lambda part: int(part.get("id").removeprefix(kind)))
        return [(part.findtext("{*}title"), text(part)) for part in found]

    graph = ElementTree.fromstring(quietly("dot", "-Tsvg", path)).find("{*}g")
    nodes = dict(parts("node"))
    edges = [(name.split("->"), label.strip()) for name, label in parts("edge")]
    return Drawing(text(graph), list(nodes.values()),
                   [(nodes[tail], label, nodes[head]) for (tail, head), label in edges])
