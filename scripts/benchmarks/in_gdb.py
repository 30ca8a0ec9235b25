"""Runs inside GDB: times each command of commands.json, and writes results.json."""
import json
import re
import time
from pathlib import Path

import gdb


def status_bytes(name: str) -> int:
    return 1024 * int(Path("/proc/self/status").read_text().split(f"{name}:")[1].split()[0])


def mapped_core_bytes() -> int:
    resident = re.findall(r"/core\n(?:.*\n)*?Rss: +(\d+)", Path("/proc/self/smaps").read_text())
    return 1024 * sum(map(int, resident))


def run(command: str) -> dict[str, object]:
    start = time.perf_counter()
    output = gdb.execute(f"{command} --json", to_string=True)
    return {"seconds": time.perf_counter() - start, "document": json.loads(output)}


def main() -> None:
    # This resets the peak, so that GDB's own start does not hide any of the queries' memory.
    Path("/proc/self/clear_refs").write_text("5")
    before = status_bytes("VmRSS")
    answers = [run(command) for command in json.loads(Path("commands.json").read_text())]
    Path("results.json").write_text(json.dumps({
        "answers": answers, "growth": status_bytes("VmHWM") - before, "core": mapped_core_bytes()}))


main()
