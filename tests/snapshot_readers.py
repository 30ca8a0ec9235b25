"""Readers of heap snapshots. Each gives a Node for every node, in the file's order.

SNAPSHOT_READERS chooses among them. `scripts/matrix viewers` asks for the two real ones.
"""
import json
import os
import shutil
from pathlib import Path
from typing import NamedTuple

import networkx

from harness import TIMEOUT, run

SCRIPTS = Path(__file__).parent / "snapshot_scripts"


class Node(NamedTuple):
    type: str
    name: str
    size: int
    retained: int


def rows(snapshot, kind):
    fields, numbers = snapshot["snapshot"]["meta"][f"{kind}_fields"], snapshot[f"{kind}s"]
    assert len(numbers) == snapshot["snapshot"][f"{kind}_count"] * len(fields)
    return [dict(zip(fields, numbers[i:i + len(fields)]))
            for i in range(0, len(numbers), len(fields))]


def parse(path):
    """The nodes, with names for numbers, each with its `edges` as (type, name, node's index)."""
    snapshot = json.loads(path.read_text("ascii"))
    meta, strings = snapshot["snapshot"]["meta"], snapshot["strings"]
    nodes, edges = rows(snapshot, "node"), iter(rows(snapshot, "edge"))
    for node in nodes:
        node.update(type=meta["node_types"][0][node["type"]], name=strings[node["name"]], edges=[])
        for _ in range(node["edge_count"]):
            edge = next(edges)
            kind, name = meta["edge_types"][0][edge["type"]], edge["name_or_index"]
            target, rest = divmod(edge["to_node"], len(meta["node_fields"]))
            assert not rest and target < len(nodes)
            node["edges"].append((kind, name if kind == "element" else strings[name], target))
    assert next(edges, None) is None and len({node["id"] for node in nodes}) == len(nodes)
    return nodes


def by_networkx(path):
    nodes = parse(path)
    graph = networkx.DiGraph((index, target) for index, node in enumerate(nodes)
                             for kind, _, target in node["edges"] if kind != "weak")
    tree = networkx.DiGraph((above, below) for below, above
                            in networkx.immediate_dominators(graph, 0).items() if below)
    assert len(tree) == len(nodes)
    retained = [node["self_size"] for node in nodes]
    for above, below in reversed(list(networkx.bfs_edges(tree, 0))):
        retained[above] += retained[below]
    return [Node(node["type"], node["name"], node["self_size"], size)
            for node, size in zip(nodes, retained)]


def by_memlab(path):
    """NODE_PATH has to lead to @memlab/heap-analysis."""
    answer = path.with_suffix(".json")
    run("node", SCRIPTS / "memlab.js", path, answer)
    return [Node(*row) for row in json.loads(answer.read_text())]


def by_devtools(path):
    """Chromium serves its own DevTools on its debugging port."""
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                 "--disable-background-networking", "--disable-component-update", "--disable-sync",
                 *(["--no-sandbox"] if os.geteuid() == 0 else [])):
        options.add_argument(flag)
    driver = Service(shutil.which("chromedriver"))
    with webdriver.Chrome(service=driver, options=options) as browser:
        address = browser.capabilities["goog:chromeOptions"]["debuggerAddress"]
        browser.get(f"http://{address}/devtools/entrypoints/heap_snapshot_worker/"
                    "heap_snapshot_worker.js")
        browser.set_script_timeout(TIMEOUT)
        answer = browser.execute_script((SCRIPTS / "devtools.js").read_text(), path.read_text())
    answer = json.loads(answer)
    assert not answer["complaints"]
    return [Node(*row) for row in answer["nodes"]]


READERS = [{"networkx": by_networkx, "memlab": by_memlab, "devtools": by_devtools}[name]
           for name in os.environ.get("SNAPSHOT_READERS", "networkx").split()]
