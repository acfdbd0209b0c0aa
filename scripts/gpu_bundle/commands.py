"""Runs this bundle's tests, examples and benchmarks on the GPU."""

import argparse
import shutil
import sys
from pathlib import Path

from . import bench, gpu, layout, suite

BUNDLE = Path(__file__).resolve().parents[1]

SANITIZERS = {
    "memcheck": ["--tool=memcheck"],
    "leakcheck": ["--tool=memcheck", "--leak-check=full"],
    "racecheck": ["--tool=racecheck"],
    "initcheck": ["--tool=initcheck"],
    "synccheck": ["--tool=synccheck"],
}


def main() -> None:
    options = _parse_arguments(sys.argv[1:])
    kinds = {
        "tests": [layout.TESTS],
        "examples": [layout.EXAMPLES],
        "bench": [layout.BENCHES],
        "sanitize": [layout.TESTS, layout.EXAMPLES] if options.names else [layout.TESTS],
        "unpack": [layout.TESTS, layout.EXAMPLES, layout.BENCHES],
    }
    programs = layout.select(BUNDLE, kinds[options.command], options.names)
    device = gpu.require()
    print(f"GPU: {device.name} ({device.arch})", flush=True)
    try:
        passed = _run(programs, device, options)
    except OSError as error:
        sys.exit(f"error: {error}")
    sys.exit(0 if passed else 1)


def _run(programs: list[layout.Program], device: gpu.Gpu, options: argparse.Namespace) -> bool:
    if options.command == "bench":
        options.file.parent.mkdir(parents=True, exist_ok=True)
        return bench.run(BUNDLE, programs, device.arch, options)
    if options.command == "unpack":
        benches = [program for program in programs if program.kind == layout.BENCHES]
        paths = [p.unpack(BUNDLE, options.folder) for p in programs if p not in benches]
        print(*paths, *bench.executables(BUNDLE, benches, device.arch, options.folder), sep="\n")
        return True
    wrapper = _sanitizer(options.tool) if options.command == "sanitize" else []
    return suite.run(BUNDLE, programs, wrapper, options)


def _sanitizer(tool: str) -> list[str]:
    if not shutil.which("compute-sanitizer"):
        sys.exit("error: compute-sanitizer is not on the PATH; it comes with the CUDA toolkit")
    # Tests provoke driver errors, such as exhausted memory, on purpose.
    common = ["--error-exitcode=99", "--report-api-errors=no", "--print-limit=10"]
    return ["compute-sanitizer", *SANITIZERS[tool], *common]


def _parse_arguments(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Arguments after -- go to each test or example."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    tests = commands.add_parser("tests", help="run the tests")
    examples = commands.add_parser("examples", help="run the examples")
    sanitize = commands.add_parser("sanitize", help="run tests or examples under a sanitizer")
    sanitize.add_argument("tool", choices=SANITIZERS)
    benches = commands.add_parser("bench", help="run the benchmarks beside their baselines")
    benches.add_argument("file", type=Path, help="where to write the measurements, as JSON")
    unpack = commands.add_parser("unpack", help="unpack the programs, for a profiler")
    unpack.add_argument("folder", type=Path)

    for command in commands.choices.values():
        command.add_argument("names", nargs="*", help="the programs to take (default: all)")
    for command, seconds in [(tests, 120), (examples, 120), (benches, 60), (sanitize, 240)]:
        text = "the limit for each program (default: %(default)s)"
        command.add_argument("--timeout", type=float, default=seconds, metavar="SECONDS", help=text)
    for command in [tests, examples, sanitize]:
        command.add_argument("--jobs", type=int, default=6, help="programs at once (default: 6)")
        command.add_argument("--log", type=Path, metavar="FILE", help="append all output to FILE")
        command.add_argument("--verbose", action="store_true", help="print all output")

    split = words.index("--") if "--" in words else len(words)
    options = parser.parse_args(words[:split])
    options.arguments = words[split + 1 :]
    if getattr(options, "jobs", 1) < 1:
        parser.error("--jobs must be at least 1")
    return options
