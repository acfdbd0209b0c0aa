"""Runs programs under time limits, and logs what they print."""

import contextlib
import math
import os
import signal
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Outcome:
    """How a program ended. `failure` is empty if it succeeded."""

    failure: str
    output: str
    seconds: float


class Runner:
    """Gives each program `timeout` seconds, and all of them together `budget`."""

    def __init__(self, log: Path, timeout: float, budget: float = math.inf) -> None:
        log.parent.mkdir(parents=True, exist_ok=True)
        self.log = log
        self._timeout = timeout
        self._deadline = time.monotonic() + budget
        self._lock = threading.Lock()
        self._children: set[subprocess.Popen[bytes]] = set()

    def run(self, title: str, command: list[str], timeout: float = math.inf) -> Outcome:
        """Runs `command`, and appends its output to the log under `title`."""
        start = time.monotonic()
        with tempfile.TemporaryFile() as output:
            with self._lock:
                timeout = min(timeout, self._timeout, self._deadline - start)
                if timeout <= 0:
                    return Outcome("not run: out of time", "", 0)
                child = subprocess.Popen(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
                self._children.add(child)
            try:
                failure = _describe(child.wait(timeout))
            except subprocess.TimeoutExpired:
                failure = f"timed out after {timeout:.3g} s"
                _kill(child)
            output.seek(0)
            text = output.read().decode(errors="replace")
        with self._lock, self.log.open("a") as log:
            self._children.remove(child)
            log.write(f"== {title}: {failure or 'ok'}\n{text}\n")
        return Outcome(failure, text, time.monotonic() - start)

    def stop(self) -> None:
        """Ends the programs that are running, and starts no more."""
        with self._lock:
            self._deadline = -math.inf
            for child in self._children:
                _kill(child)


def tail(output: str, lines: int) -> str:
    """The last `lines` lines of `output`."""
    return "\n".join(output.strip().splitlines()[-lines:])


def _kill(child: subprocess.Popen[bytes]) -> None:
    if child.poll() is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()


def _describe(code: int) -> str:
    if code < 0:
        return f"ended by signal {-code} ({signal.strsignal(-code)})"
    return f"exit code {code}" if code else ""
