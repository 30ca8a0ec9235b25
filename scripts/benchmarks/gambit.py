"""`record` and the queries on Gambit's own compiler, against its native run."""
import json
import subprocess
from pathlib import Path

from .recording import Case, compare
from .report import Report

SOURCE = "digest.scm"


def is_whole(output: str) -> bool:
    return not json.loads(output)["partial"]


def measure(build: Path, folder: Path, rounds: int, report: Report) -> None:
    provenance = str(build / "provenance")
    source = subprocess.check_output(["gsi", "-e", f'(display (path-expand "~~lib/{SOURCE}"))'],
                                     text=True)
    command = ["gsc", "-c", "-o", "large.c", source]
    subprocess.run(command, cwd=folder, check=True)
    expected = (folder / "large.c").read_bytes()

    def is_right(_: str) -> bool:
        compiled = (folder / "large.c").read_bytes()
        (folder / "large.c").unlink()
        return compiled == expected

    queries = [Case(" ".join(words), [provenance, words[0], "run", *words[1:], "--json"], is_whole)
               for words in (["census"], ["sites"], ["trace", "vector@1000"])]
    compare(f"gsc -c {SOURCE}",
            [Case("native", command, is_right),
             Case("record", [provenance, "record", "-o", "run", "--", *command], is_right),
             *queries], folder, rounds, report)
