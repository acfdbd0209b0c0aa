"""Runs the benchmarks and their baselines, one at a time."""

import argparse
import json
import tempfile
from pathlib import Path

from . import compare, layout, nvcc, process
from .compare import Measurement
from .layout import Program

FAILURE_LINES = 30


def executables(bundle: Path, programs: list[Program], arch: str, folder: Path) -> list[Path]:
    """Unpacks each benchmark, followed by its baseline, which is compiled if need be."""
    baselines: dict[str, Path] = {}
    sources = []
    for program in programs:
        ready = Program(layout.baselines(arch), program.name)
        source = bundle / layout.SOURCES / f"{program.name}.cu"
        if ready.archive(bundle).exists():
            baselines[program.name] = ready.unpack(bundle, folder)
        elif source.exists():
            sources.append(source)
    baselines |= nvcc.compile_all(sources, arch, folder / layout.baselines(arch))
    pairs = [(program.unpack(bundle, folder), baselines.get(program.name)) for program in programs]
    return [path for pair in pairs for path in pair if path]


def run(bundle: Path, programs: list[Program], arch: str, options: argparse.Namespace) -> bool:
    """Writes the measurements to `options.file`. Returns whether all ran and agreed."""
    targets = compare.read_targets(bundle / layout.TARGETS)
    measurements: list[Measurement] = []
    errors = []
    with tempfile.TemporaryDirectory() as scratch:
        for executable in executables(bundle, programs, arch, Path(scratch)):
            name = executable.relative_to(scratch)
            outcome = process.run([str(executable)], options.timeout)
            print(f"{name}: {outcome.seconds:.1f} s", flush=True)
            lines = outcome.output.splitlines()
            found = [Measurement(**json.loads(x)) for x in lines if x.startswith('{"case"')]
            if outcome.failure or not found:
                print(process.tail(outcome.output, FAILURE_LINES))
                errors.append(f"{name}: {outcome.failure or 'printed no measurement'}")
            measurements += found
            # Written as we go, so that an interrupted run keeps what it measured.
            _write(options.file, measurements)

    lines, missing = compare.table(measurements, targets)
    errors += missing + compare.disagreements(measurements, targets)
    print("", *lines, *(f"error: {error}" for error in errors), sep="\n")
    verdict = "the run FAILED" if errors else "all checksums agree"
    print(f"{len(measurements)} measurements in {options.file}; {verdict}")
    return not errors


def _write(file: Path, measurements: list[Measurement]) -> None:
    rows = [
        {"case": m.case, "implementation": m.implementation, "microseconds": m.microseconds}
        for m in measurements
    ]
    file.write_text(json.dumps(rows, indent=1) + "\n")
