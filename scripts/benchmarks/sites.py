"""`sites`, against the native run of Modules and against GHC's own heap profiler."""
import json
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from .recording import SUM, WORKLOAD, Case, seconds
from .report import Report

EXACT_OBJECTS = 100000


def names_the_parser(output: str) -> bool:
    site = json.loads(output)["sites"][0]
    return bool(site["function"] == "Main.fromParser"
                and site["bytes_high"] - site["bytes_low"] <= 0.1 * site["bytes"])


def counts_exactly(output: str) -> bool:
    counts = [site["objects"] for site in json.loads(output)["sites"]]
    return counts == [EXACT_OBJECTS * 9 // 10, EXACT_OBJECTS // 10]


def prepare(provenance: str, folder: Path) -> None:
    if subprocess.run(["ghc", "-v0", "-O", "-prof", "-fprof-auto", "-rtsopts", "-outputdir", "prof",
                       "Modules.hs", "look_here.c", "-o", "Profiled"], cwd=folder).returncode:
        sys.exit("bench: needs GHC's profiling libraries. On Debian: apt-get install ghc-prof")
    for name, count in ("big", WORKLOAD[1]), ("small", str(EXACT_OBJECTS)):
        subprocess.run([provenance, "record", "-o", name, WORKLOAD[0], count, WORKLOAD[2]],
                       cwd=folder, check=True, stdout=subprocess.DEVNULL)


def measure(build: Path, folder: Path, rounds: int, report: Report) -> None:
    provenance = str(build / "provenance")
    prepare(provenance, folder)
    sites = [provenance, "sites", "--json"]
    at = ["--at", "break:look_here"]
    cases = [Case("native", WORKLOAD, SUM.__eq__),
             Case("a -prof build, with -hc", ["./Profiled", *WORKLOAD[1:], "+RTS", "-hc"],
                  SUM.__eq__),
             Case("sites, at break:look_here", [*sites, "big", *at], names_the_parser, 4),
             Case("sites, at the peak", [*sites, "big"], names_the_parser, 4)]
    exact = Case("exact", [*sites, "small", "--type", "Module", "--exact", *at], counts_exactly)
    replay = Case("replay", [str(build / "tests/tools/replay_to_end"), "small"], bool)
    seconds(cases[-1], folder, cached=True)
    table = [[*(seconds(case, folder) for case in (*cases, exact, replay)),
              seconds(cases[-1], folder, cached=True)] for _ in range(rounds)]
    *columns, exacts, replays, repeats = zip(*table)
    report.heading(f"Allocation sites of {' '.join(WORKLOAD)}")
    for case, column in zip(cases, columns):
        report.ratio(case.name, column, statistics.median(columns[0]), case.target)
    report.amount("the same query again", [1000 * each for each in repeats], "ms", 200)
    report.amount("--exact, for each object, beyond two replays",
                  [1e6 * (whole - 2 * one) / EXACT_OBJECTS for whole, one in zip(exacts, replays)],
                  "us", 50)
    for name in "big", "small":
        shutil.rmtree(folder / name)
