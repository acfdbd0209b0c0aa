"""Compiles the CUDA C++ baselines."""

import os
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# A line of a baseline that starts with this gives further arguments for nvcc.
EXTRA_ARGUMENTS = "// nvcc:"


def compile_all(sources: list[Path], arch: str, folder: Path) -> dict[str, Path]:
    """Compiles what is out of date in `folder`. Returns, by name, each one that compiled."""
    folder.mkdir(parents=True, exist_ok=True)
    stale = [source for source in sources if _is_stale(folder / source.stem, source)]
    if stale and not shutil.which("nvcc"):
        sys.exit("error: the baselines need nvcc; put it on the PATH")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda source: _compile(source, arch, folder / source.stem), stale))
    return {s.stem: folder / s.stem for s in sources if (folder / s.stem).exists()}


def _is_stale(executable: Path, source: Path) -> bool:
    inputs = [source, *source.parent.glob("*.cuh")]
    newest = max(path.stat().st_mtime for path in inputs)
    return not executable.exists() or executable.stat().st_mtime <= newest


def _compile(source: Path, arch: str, executable: Path) -> None:
    print(f"compiling {source.name} for {arch}", flush=True)
    executable.unlink(missing_ok=True)
    command = ["nvcc", "-O3", "-std=c++17", f"-arch={arch}", str(source), "-o", str(executable)]
    for line in source.read_text().splitlines():
        if line.startswith(EXTRA_ARGUMENTS):
            command += shlex.split(line.removeprefix(EXTRA_ARGUMENTS))
    subprocess.run(command, check=False)
