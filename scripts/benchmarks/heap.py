"""Queries on a core of Modules, in GDB, against GHC's own major collection of the same heap."""
import json
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any, Callable, NamedTuple, Optional

from .report import Report

FIRST_TARGETS = {"find-retainer $rdi": 4, "provenance dominators": 10}
LATER_MILLISECONDS = 20
BYTES_PER_OBJECT = 28
# How much more an object may cost in the largest heap than in the smallest.
GROWTH = 1.5
LIST_LENGTH = 10**6

Document = dict[str, Any]


class Query(NamedTuple):
    command: str
    is_right: Callable[[Document], bool]
    milliseconds: Optional[float] = LATER_MILLISECONDS


def passes_through_the_map(document: Document) -> bool:
    steps = document["paths"][0]["steps"]
    return steps[-1]["address"] == document["address"] and any(
        step["type"] == "Data.Map.Internal.Bin" for step in steps)


def finds_the_map(document: Document) -> bool:
    return any(row["type"] == "Data.Map.Internal.Bin"
               and row["retained"] > 0.99 * document["live_bytes"]
               for row in document["dominators"])


RETAINER = Query("find-retainer $rdi", passes_through_the_map)
DOMINATORS = Query("provenance dominators", finds_the_map)


def later_queries(count: int) -> list[Query]:
    """The collector copies breadth first, so the last instances are among the deepest."""
    def lists_all(document: Document) -> bool:
        return bool(document["total"] == count and len(document["objects"]) == 20)

    return [
        *(Query(f"find-retainer Module@{n}", passes_through_the_map)
          for n in (1, count // 2, count)),
        Query("provenance inspect $rdi", lambda document: document["type"] == "Main.Module"),
        Query("provenance objects Module", lists_all),
        Query("provenance census", lambda document: document["objects"] > 3 * count),
        DOMINATORS,
        Query("provenance dominators MUT_VAR@1", lambda document: document["reachable"]),
        Query("provenance dominators $rdi", lambda document: document["dominated_by"]),
        # This has to look at every instance, so it is shown without a target.
        Query("provenance objects Module --sort retained", lists_all, None),
    ]


def gdb(folder: Path, *arguments: str) -> None:
    result = subprocess.run(["gdb", "-nx", "-batch", *arguments], cwd=folder, text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if result.returncode:
        sys.exit(f"bench: GDB failed:\n{result.stdout}")


def take_core(folder: Path, program: str, arguments: str, count: int) -> None:
    # The runtime would otherwise reserve a terabyte, all of which gcore writes.
    limit = 300_000_000 + 400 * count
    gdb(folder, "-ex", f"set exec-wrapper prlimit --as={limit}", "-ex", "break *look_here",
        "-ex", f"run {arguments}", "-ex", "gcore core", program)


def collection_seconds(folder: Path, count: int) -> float:
    """The elapsed time of the major collection just before look_here, which keeps the most."""
    subprocess.run(["./Modules", str(count), "1231", "+RTS", "-Sgc.log"], cwd=folder, check=True,
                   stdout=subprocess.DEVNULL)
    rows = [line.split() for line in (folder / "gc.log").read_text().splitlines()
            if line.endswith("(Gen:  1)")]
    return float(max(rows, key=lambda row: int(row[2]))[4])


def session(build: Path, folder: Path, queries: list[Query], program: str = "Modules") -> Document:
    (folder / "commands.json").write_text(json.dumps([query.command for query in queries]))
    gdb(folder, "-x", str(build / "gdbext/provenance.gdb"),
        "-x", str(Path(__file__).with_name("in_gdb.py")), program, "core")
    results: Document = json.loads((folder / "results.json").read_text())
    (folder / "results.json").unlink()
    for query, answer in zip(queries, results["answers"]):
        if answer["document"]["partial"] or not query.is_right(answer["document"]):
            sys.exit(f"bench: '{query.command}' gave a wrong answer:\n{answer['document']}")
    return results


def bytes_per_object(results: Document) -> float:
    """The heap itself is the part of the core that was mapped, or else a copy of what is live."""
    census = next(answer["document"] for answer in results["answers"]
                  if "types" in answer["document"])
    return float(results["growth"] - (results["core"] or census["bytes"])) / int(census["objects"])


def one_round(build: Path, folder: Path, count: int) -> dict[str, float]:
    """Each first query has a session of its own, so it includes the walk from the roots."""
    figures = {"collection": collection_seconds(folder, count)}
    later = later_queries(count)
    retainers = [query for query in later if query.command.startswith("find-retainer")]
    others = [query for query in later if query not in retainers]
    for first, rest in (RETAINER, retainers), (DOMINATORS, others):
        results = session(build, folder, [first, *rest])
        figures[f"first {first.command}"] = results["answers"][0]["seconds"]
        for query, answer in zip(rest, results["answers"][1:]):
            figures[query.command] = answer["seconds"]
    figures["memory"] = bytes_per_object(results)
    return figures


def measure_size(build: Path, folder: Path, rounds: int, count: int,
                 report: Report) -> dict[str, list[float]]:
    take_core(folder, "Modules", f"{count} 1231", count)
    columns = defaultdict(list)
    session(build, folder, [RETAINER])
    for _ in range(rounds):
        for name, figure in one_round(build, folder, count).items():
            columns[name].append(figure)
    (folder / "core").unlink()

    collection = statistics.median(columns["collection"])
    report.heading(f"A core of {count:,} Modules")
    report.ratio("GHC's major collection", columns["collection"], collection)
    for command, target in FIRST_TARGETS.items():
        report.ratio(f"first {command}", columns[f"first {command}"], collection, target)
    for query in later_queries(count):
        report.amount(query.command, [1000 * each for each in columns[query.command]], "ms",
                      query.milliseconds)
    report.amount("peak memory for each object", columns["memory"], "B", BYTES_PER_OBJECT)
    return columns


def measure_depth(build: Path, folder: Path, rounds: int, report: Report) -> None:
    """A Map is shallow, but the work on a path grows with its length."""
    take_core(folder, "Hoards", f"list {LIST_LENGTH}", LIST_LENGTH)
    first = Query("find-retainer Item@1", lambda document: document["live"])
    deepest = Query(f"find-retainer Item@{LIST_LENGTH}",
                    lambda document: document["paths"][0]["length"] > 0.9 * LIST_LENGTH)
    answers = [session(build, folder, [first, deepest], "Hoards")["answers"][1]
               for _ in range(rounds)]
    (folder / "core").unlink()
    report.heading(f"A core of a list of {LIST_LENGTH:,} cells")
    report.amount(deepest.command, [1000 * answer["seconds"] for answer in answers], "ms",
                  deepest.milliseconds)


def measure(build: Path, folder: Path, rounds: int, counts: list[int], report: Report) -> None:
    columns = {count: measure_size(build, folder, rounds, count, report) for count in counts}
    measure_depth(build, folder, rounds, report)
    small, large = min(counts), max(counts)
    if small == large:
        return
    report.heading(f"{large:,} Modules, against {large / small:g} times the cost of {small:,}")
    for name in (f"first {command}" for command in FIRST_TARGETS):
        linear = statistics.median(columns[small][name]) * large / small
        report.ratio(name, columns[large][name], linear, GROWTH)
