"""Prints figures beside their targets, and remembers whether any was missed."""
import statistics
from typing import Optional, Sequence


class Report:
    def __init__(self) -> None:
        self.missed = False

    def heading(self, title: str) -> None:
        print(f"\n{title}\n  {'':42} {'median':>10} {'range':>17} {'ratio':>7}  target")

    def _verdict(self, value: float, target: Optional[float], unit: str) -> str:
        if target is None:
            return ""
        self.missed |= value > target
        return f"{target}{unit} {'MISSED' if value > target else 'met'}"

    def _row(self, name: str, values: Sequence[float], unit: str, ratio: str, verdict: str) -> None:
        spread = f"{min(values):.1f} - {max(values):.1f}"
        print(f"  {name:42} {statistics.median(values):7.1f} {unit:2} {spread:>17} {ratio:>7}  "
              f"{verdict}".rstrip(), flush=True)

    def ratio(self, name: str, seconds: Sequence[float], base: float,
              target: Optional[float] = None) -> None:
        """Times whose target is a multiple of `base` seconds."""
        ratio = statistics.median(seconds) / base
        self._row(name, [1000 * each for each in seconds], "ms", f"{ratio:.2f}x",
                  self._verdict(ratio, target, "x"))

    def amount(self, name: str, values: Sequence[float], unit: str,
               target: Optional[float] = None) -> None:
        self._row(name, values, unit, "",
                  self._verdict(statistics.median(values), target, f" {unit}"))
