"""Builds tests, examples and benchmarks for a GPU host that has no Rust toolchain."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from . import layout, nvcc
from .layout import Program

PACKAGE = Path(__file__).resolve().parent
REPOSITORY = PACKAGE.parents[1]
LIMIT_MIB = 50


@dataclass(frozen=True)
class Part:
    """How cargo builds one kind of program."""

    kind: str
    package: str
    cargo_kind: str
    command: tuple[str, ...]


PARTS = [
    Part(layout.TESTS, "polykern-tests", "test", ("test", "--no-run")),
    Part(layout.EXAMPLES, "polykern-examples", "example", ("build", "--release")),
    Part(layout.BENCHES, "polykern-bench", "bin", ("build", "--release")),
]


def main() -> None:
    options = _parse_arguments()
    bundle: Path = options.out.resolve()
    if bundle.exists() and any(bundle.glob("*")) and not (bundle / PACKAGE.name).is_dir():
        sys.exit(f"error: {bundle} holds something other than a bundle; choose another --out")
    if bundle.is_file() or PACKAGE.is_relative_to(bundle):
        sys.exit(f"error: {bundle} cannot hold a bundle; choose another --out")

    chosen = [part for part in PARTS if getattr(options, part.kind) is not None] or PARTS
    programs: dict[Program, Path] = {}
    for part in chosen:
        programs |= _build(part, getattr(options, part.kind) or [], options)
    if options.baselines:
        programs |= _build_baselines(programs, options.baselines)
    _write(bundle, programs)

    size = sum(path.stat().st_size for path in bundle.rglob("*") if path.is_file()) / 2**20
    print(f"{bundle}: {len(programs)} programs, {size:.1f} MiB")
    if size >= LIMIT_MIB:
        sys.exit(f"error: a bundle must stay under {LIMIT_MIB} MiB; name fewer programs")


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Without --tests, --examples or --benches, it builds all three."
    )
    for part in PARTS:
        text = f"bundle these {part.kind}, or all of them"
        parser.add_argument(f"--{part.kind}", nargs="*", metavar="NAME", help=text)
    parser.add_argument(
        "--out",
        type=Path,
        default=REPOSITORY / "target/gpu-bundle",
        metavar="DIR",
        help="the bundle's folder, which is replaced (default: target/gpu-bundle)",
    )
    parser.add_argument(
        "--baselines",
        type=_architecture,
        metavar="ARCH",
        help="compile the CUDA baselines now, for a GPU such as sm_90, to save time on the host",
    )
    parser.add_argument(
        "--features",
        action="append",
        default=[],
        metavar="PACKAGE/FEATURE",
        help="turn on a feature of polykern-tests, polykern-examples or polykern-bench",
    )
    parser.add_argument("--release", action="store_true", help="optimise the tests too")
    options = parser.parse_args()
    for feature in options.features:
        if feature.partition("/")[0] not in [part.package for part in PARTS]:
            parser.error(f"name the package of `{feature}`, as in polykern-examples/{feature}")
    return options


def _architecture(text: str) -> str:
    if not re.fullmatch(r"sm_\d+", text):
        raise argparse.ArgumentTypeError(f"`{text}` is no architecture; write one such as sm_90")
    return text


def _build(part: Part, names: list[str], options: argparse.Namespace) -> dict[Program, Path]:
    command = ["cargo", "pk", *part.command, "--package", part.package]
    command += [f"--{part.cargo_kind}={name}" for name in names] or [f"--{part.cargo_kind}s"]
    command += [f"--features={f}" for f in options.features if f.startswith(f"{part.package}/")]
    if options.release and "--release" not in command:
        command.append("--release")
    command.append("--message-format=json-render-diagnostics")
    build = subprocess.run(command, cwd=REPOSITORY, stdout=subprocess.PIPE, text=True, check=False)
    if build.returncode != 0:
        sys.exit(f"error: the {part.kind} did not build")
    messages = [json.loads(line) for line in build.stdout.splitlines() if line.startswith("{")]
    return {
        Program(part.kind, message["target"]["name"]): Path(message["executable"])
        for message in messages
        if message.get("executable") and part.cargo_kind in message["target"]["kind"]
    }


def _build_baselines(programs: dict[Program, Path], arch: str) -> dict[Program, Path]:
    sources = [
        source
        for source in sorted((REPOSITORY / "bench/cuda").glob("*.cu"))
        if Program(layout.BENCHES, source.stem) in programs
    ]
    compiled = nvcc.compile_all(sources, arch, REPOSITORY / "target" / layout.baselines(arch))
    return {Program(layout.baselines(arch), name): path for name, path in compiled.items()}


def _write(bundle: Path, programs: dict[Program, Path]) -> None:
    if bundle.exists():
        shutil.rmtree(bundle)
    ignored = shutil.ignore_patterns("__pycache__", "build.py", "run")
    shutil.copytree(PACKAGE, bundle / PACKAGE.name, ignore=ignored)
    shutil.copy(PACKAGE / "run", bundle)
    shutil.copytree(REPOSITORY / "bench/cuda", bundle / layout.SOURCES)
    shutil.copy(REPOSITORY / "bench" / layout.TARGETS, bundle)

    def pack(program: Program) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            stripped = Path(scratch) / program.name
            subprocess.run(["strip", "-o", stripped, programs[program]], check=True)
            program.pack(stripped, bundle)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(pack, programs))
