"""Where a bundle keeps its parts: each program is `KIND/NAME.xz`."""

import lzma
import sys
from dataclasses import dataclass
from pathlib import Path

TESTS = "tests"
EXAMPLES = "examples"
BENCHES = "benches"
SOURCES = "cuda"
TARGETS = "targets.toml"


def baselines(arch: str) -> str:
    """The kind of the baselines that were compiled for `arch` beforehand."""
    return f"baselines-{arch}"


@dataclass(frozen=True)
class Program:
    """A compressed executable in a bundle."""

    kind: str
    name: str

    def archive(self, bundle: Path) -> Path:
        return bundle / self.kind / f"{self.name}.xz"

    def pack(self, executable: Path, bundle: Path) -> None:
        self.archive(bundle).parent.mkdir(exist_ok=True)
        self.archive(bundle).write_bytes(lzma.compress(executable.read_bytes(), preset=1))

    def unpack(self, bundle: Path, folder: Path) -> Path:
        executable = folder / self.kind / self.name
        executable.parent.mkdir(parents=True, exist_ok=True)
        executable.write_bytes(lzma.decompress(self.archive(bundle).read_bytes()))
        executable.chmod(0o755)
        return executable


def select(bundle: Path, kinds: list[str], names: list[str]) -> list[Program]:
    """The programs of those kinds with those names, or all if no name is given."""
    programs = [
        Program(kind, archive.stem)
        for kind in kinds
        for archive in sorted((bundle / kind).glob("*.xz"))
    ]
    known = [program.name for program in programs]
    if not programs:
        sys.exit(f"error: this bundle has no {' or '.join(kinds)}; build it again with them")
    if unknown := [name for name in names if name not in known]:
        sys.exit(f"error: this bundle has no {', '.join(unknown)}; it has {', '.join(known)}")
    return [program for program in programs if not names or program.name in names]
