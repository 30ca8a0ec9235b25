"""`record` and `sites` on OCaml, against the native runs and Gc.Memprof."""
import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Callable

from .recording import Case, compare
from .report import Report

PROGRAMS = Path(__file__).resolve().parents[2] / "testprogs/ocaml"
COMPILER = os.environ.get("OCAMLOPT", "ocamlopt")
CHURN = ["./safe_churn", "300"]
CHURN_SUM = "15015014547 "
GROWTH = ["./sites", "2000000"]
# About as many samples of the live heap as `sites` takes.
MEMPROF_RATE = "0.0002"


def starts_with(prefix: str) -> Callable[[str], bool]:
    return lambda output: output.startswith(prefix)


def names(function: str) -> Callable[[str], bool]:
    return lambda output: bool(json.loads(output)["sites"][0]["function"] == function)


def measure(build: Path, folder: Path, rounds: int, report: Report) -> None:
    provenance = str(build / "provenance")
    version = subprocess.check_output([COMPILER, "-version"], text=True).strip()
    memprof = Case("changed to use Gc.Memprof", [*GROWTH, MEMPROF_RATE],
                   lambda output: "live" in output)
    for workload, output, largest, moment, rivals in (
            (GROWTH, "", "Sites.leak", "exit", [memprof]),
            (CHURN, CHURN_SUM, "Safe_churn.round", "peak", [])):
        name = Path(workload[0]).name
        shutil.copy(PROGRAMS / f"{name}.ml", folder)
        subprocess.run([COMPILER, "-g", f"{name}.ml", "-o", name], cwd=folder, check=True)
        title = f"{' '.join(workload)}, OCaml {version}"
        native = Case("native", workload, starts_with(output))
        record = Case("record", [provenance, "record", "-o", "run", "--", *workload],
                      native.is_right)
        # Its target is within the noise of a few rounds.
        compare(title, [native, record._replace(target=1.3)], folder, 4 * rounds, report)
        sites = [Case(f"sites --at {each}", [provenance, "sites", "run", "--json", "--at", each],
                      names(largest), 4) for each in sorted({moment, "peak"})]
        replay = Case("a replay", [str(build / "tests/tools/replay_to_end"), "run"], bool)
        compare(title, [native, record, replay, *sites, *rivals], folder, rounds, report)
    measure_compiler(build, folder, rounds, report)


def measure_compiler(build: Path, folder: Path, rounds: int, report: Report) -> None:
    """It reads its CPU time around each pass over each function."""
    library = subprocess.check_output(["ocamlopt.opt", "-where"], text=True).strip()
    shutil.copy(Path(library) / "camlinternalFormat.ml", folder / "large.ml")
    command = ["ocamlopt.opt", "-g", "-w", "-a", "-c", "large.ml"]
    subprocess.run(command, cwd=folder, check=True)
    expected = (folder / "large.o").read_bytes()

    def is_right(_: str) -> bool:
        compiled = (folder / "large.o").read_bytes()
        (folder / "large.o").unlink()
        return compiled == expected

    record = [str(build / "provenance"), "record", "-o", "run", "--", *command]
    both = [Case("native", command, is_right), Case("record", record, is_right)]
    compare(" ".join(command), both, folder, rounds, report)
