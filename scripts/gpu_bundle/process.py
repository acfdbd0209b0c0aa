"""Runs one program under a time limit."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Outcome:
    """How a program ended. `failure` is empty if it succeeded."""

    failure: str
    output: str
    seconds: float


def run(command: list[str], timeout: float, folder: Path | None = None) -> Outcome:
    """Runs `command`, and ends it and its children once `timeout` seconds have passed."""
    start = time.monotonic()
    with tempfile.TemporaryFile() as log:
        child = subprocess.Popen(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            failure = _describe(child.wait(timeout))
        except subprocess.TimeoutExpired:
            failure = f"timed out after {timeout:g} s"
        finally:
            if child.poll() is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)
                child.wait()
        log.seek(0)
        return Outcome(failure, log.read().decode(errors="replace"), time.monotonic() - start)


def tail(output: str, lines: int) -> str:
    """The last `lines` lines of `output`."""
    return "\n".join(output.strip().splitlines()[-lines:])


def _describe(code: int) -> str:
    if code < 0:
        return f"ended by signal {-code} ({signal.strsignal(-code)})"
    return f"exit code {code}" if code else ""
