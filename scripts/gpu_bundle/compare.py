"""Sets measurements beside one another and beside their targets."""

import math
import statistics
import tomllib
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

DEFAULT_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Measurement:
    """One line of a benchmark's output."""

    case: str
    implementation: str
    microseconds: float
    checksum: float | None


@dataclass(frozen=True)
class Target:
    """A row of `targets.toml`, which describes the fields."""

    cases: str
    against: str
    speedup: float | None = None
    implementation: str = "polykern"
    mean: bool = False
    tolerance: float = DEFAULT_TOLERANCE


def read_targets(path: Path) -> list[Target]:
    return [Target(**row) for row in tomllib.loads(path.read_text())["targets"]]


def disagreements(measurements: list[Measurement], targets: list[Target]) -> list[str]:
    """A message for each checksum that differs from the first of its case."""
    first: dict[str, Measurement] = {}
    messages = []
    for this in measurements:
        other = first.setdefault(this.case, this)
        tolerances = [t.tolerance for t in targets if fnmatchcase(this.case, t.cases)]
        tolerance = max(tolerances, default=DEFAULT_TOLERANCE)
        if this.checksum is None:
            messages.append(f"{this.case}: the checksum of {this.implementation} is not finite")
        elif other.checksum is not None and not math.isclose(
            this.checksum, other.checksum, rel_tol=tolerance
        ):
            messages.append(
                f"{this.case}: {this.implementation} gave checksum {this.checksum}, "
                f"but {other.implementation} gave {other.checksum}"
            )
    return messages


def table(measurements: list[Measurement], targets: list[Target]) -> tuple[list[str], list[str]]:
    """The lines that set speed-ups beside targets, and a message for each missing measurement."""
    times = {(m.case, m.implementation): m.microseconds for m in measurements}
    cases = list(dict.fromkeys(m.case for m in measurements))
    lines = [_row("case", "µs", "against", "µs", "speed-up", "target")]
    missing = []
    compared = set()
    for target in targets:
        speedups = []
        for case in (case for case in cases if fnmatchcase(case, target.cases)):
            pair = [(case, target.implementation), (case, target.against)]
            if absent := [name for _, name in pair if (case, name) not in times]:
                missing.append(f"{case}: no measurement of {' or '.join(absent)}")
                continue
            compared.update(pair)
            ours, theirs = (times[key] for key in pair)
            speedups.append(theirs / ours)
            if not target.mean:
                verdict = _verdict(speedups[-1], target)
                lines.append(_row(case, _time(ours), target.against, _time(theirs), *verdict))
        if target.mean and speedups:
            verdict = _verdict(statistics.geometric_mean(speedups), target)
            lines.append(_row(f"geomean {target.cases}", "", target.against, "", *verdict))
    lines += [
        _row(case, "", implementation, _time(time), "", "")
        for (case, implementation), time in times.items()
        if (case, implementation) not in compared
    ]
    return lines, missing


def _verdict(speedup: float, target: Target) -> tuple[str, str]:
    if target.speedup is None:
        return f"{speedup:.3f}", ""
    met = "met" if speedup >= target.speedup else "MISSED"
    return f"{speedup:.3f}", f"{target.speedup:g} {met}"


def _time(microseconds: float) -> str:
    return f"{microseconds:.1f}" if microseconds >= 100 else f"{microseconds:.4g}"


def _row(case: str, ours: str, against: str, theirs: str, speedup: str, target: str) -> str:
    return f"{case:34} {ours:>9}  {against:13} {theirs:>9} {speedup:>9}  {target}".rstrip()
