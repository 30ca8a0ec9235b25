"""`calls` on OCaml's compilers: shares of time against perf's, and counts against their estimate.

One program is Debian's stripped ocamlopt.opt. The other is ocamlc, linked here with its symbols
by the compiler that OCAMLOPT names.
"""
import collections
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

from .report import Report

COPIES = 4
ROWS = 8
COUNTED = ["Typecore"], ["Ctype", "Btype"], ["Stdlib.List", "Stdlib.Map", "Stdlib.Set"]
NAMELESS = "(no symbol)"
COLD = os.environ | {"PROVENANCE_NO_CACHE": "1"}


def output(folder: Path, *command: str) -> str:
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True,
                          env=COLD).stdout


def write_module(folder: Path, compiler: str) -> str:
    """Writes large.ml from the compiler's own library, and gives that library's folder."""
    library = output(folder, compiler, "-where").strip()
    text = (Path(library) / "camlinternalFormat.ml").read_text()
    (folder / "large.ml").write_text(
        "".join(f"module M{i} = struct\n{text}\nend\n" for i in range(COPIES)))
    return library


def common_name(name: str) -> str:
    """The file and the last part of a name, which is all that a symbol has."""
    parts = re.sub(r"^Stdlib\.(?=[A-Z])", "", name).replace("(fun)", "fun").split(".")
    return f"{parts[0]}.{parts[-1]}" if name[0].isupper() else parts[0]


def perf_symbols(folder: Path, command: list[str]) -> list[str]:
    """One for each sample. As in a replay, a page fault counts and a system call does not."""
    output(folder, "perf", "record", "-q", "-N", "-g", "-e", "cpu-clock", "-F", "4000",
           "--no-inherit", "-o", "perf.data", *command)
    script = output(folder, "perf", "script", "-i", "perf.data", "-F", "ip,sym", "--no-demangle")
    symbols = []
    for sample in script.split("\n\n"):
        frames = [line.split() for line in sample.splitlines() if line.strip()]
        kernel = list(itertools.takewhile(lambda frame: int(frame[0], 16) >> 63, frames))
        if len(frames) > len(kernel) and (not kernel or any("page_fault" in frame[1]
                                                            for frame in kernel)):
            symbols.append(frames[len(kernel)][1])
    return symbols


def perf_shares(folder: Path, command: list[str]) -> collections.Counter:
    names = perf_symbols(folder, command)
    shares = collections.Counter()
    for name in names:
        if re.match("caml[A-Z]", name):
            name = re.sub(r"_\d+$", "", name[len("caml"):]).replace("__", ".")
        shares[NAMELESS if name == "[unknown]" else common_name(name)] += 100 / len(names)
    return shares


def own_shares(document: dict) -> collections.Counter:
    shares = collections.Counter()
    for row in document["functions"]:
        name = common_name(row["function"]) if row["function"] else NAMELESS
        shares[name] += 100 * row["self_ns"] / document["ns"]
    return shares


def largest_gap(a: collections.Counter, b: collections.Counter) -> float:
    return max(abs(a[name] - b[name]) for name in a.keys() | b.keys())


def count(folder: Path, provenance: str, names: list[str]) -> tuple[float, float, float]:
    """In seconds: until the estimate is given, the estimate, and from then to the answer."""
    start = time.monotonic()
    with subprocess.Popen([provenance, "calls", "run", "--count", *names], cwd=folder, text=True,
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=COLD) as process:
        message = process.stderr.readline()
        told = time.monotonic()
        message += process.stderr.read()
    if process.returncode:
        sys.exit(f"bench: {message}")
    return told - start, int(re.search(r"about (\d+) s", message)[1]), time.monotonic() - told


def measure_program(folder: Path, provenance: str, command: list[str], rounds: int,
                    report: Report) -> None:
    output(folder, provenance, "record", "-o", "run", "--", *command)
    native, sampling, totals, ours, theirs, counts = [], [], [], [], [], []
    for _ in range(rounds):
        start = time.monotonic()
        output(folder, *command)
        native.append(time.monotonic() - start)
        start = time.monotonic()
        document = json.loads(output(folder, provenance, "calls", "run", "--by", "time", "--json"))
        sampling.append(time.monotonic() - start)
        totals.append(document["ns"] / 1e9)
        ours.append(own_shares(document))
        theirs.append(perf_shares(folder, command))
        counts.append([count(folder, provenance, names) for names in COUNTED])
    shutil.rmtree(folder / "run")

    report.heading(f"calls, on {Path(command[0]).name} compiling {COPIES} × camlinternalFormat.ml")
    base = sorted(native)[rounds // 2]
    report.ratio("native", native, base)
    report.ratio("calls --by time", sampling, base)
    report.ratio("  the total that it reports", totals, base)
    for name, _ in sum(theirs, collections.Counter()).most_common(ROWS):
        report.amount(f"  {name}", [shares[name] for shares in ours], "%")
        report.amount("    by perf", [shares[name] for shares in theirs], "%")
    report.amount("  largest gap from perf", list(map(largest_gap, ours, theirs)), "%", 3)
    if rounds > 1:
        report.amount("  largest gap between two runs of perf",
                      list(map(largest_gap, theirs, theirs[1:])), "%")
    for names, results in zip(COUNTED, zip(*counts)):
        waits, estimates, times = zip(*results)
        report.ratio(f"--count {' '.join(names)}", list(map(sum, zip(waits, times))), base)
        report.amount("  its estimate", estimates, "s")
        report.amount("  taken after the estimate", times, "s")


def measure(build: Path, folder: Path, rounds: int, report: Report) -> None:
    if not shutil.which("perf"):
        sys.exit("bench: needs perf. On Debian: apt-get install linux-perf")
    provenance, ocamlopt = str(build / "provenance"), os.environ.get("OCAMLOPT", "ocamlopt")
    folder = folder / "calls"
    folder.mkdir()
    flags = ["-g", "-w", "-a", "-c", "large.ml"]
    write_module(folder, "/usr/bin/ocamlopt.opt")
    measure_program(folder, provenance, ["/usr/bin/ocamlopt.opt", *flags], rounds, report)

    (folder / "start.ml").write_text(
        "let () = exit (Maindriver.main Sys.argv Format.err_formatter)")
    output(folder, ocamlopt, "-g", "-I", "+compiler-libs", "ocamlcommon.cmxa", "ocamlbytecomp.cmxa",
           "start.ml", "-o", "ocamlc")
    library = write_module(folder, ocamlopt)
    measure_program(folder, provenance, ["./ocamlc", "-nostdlib", "-I", library, *flags], rounds,
                    report)
