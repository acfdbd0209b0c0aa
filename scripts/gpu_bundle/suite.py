"""Runs tests or examples side by side, and sums up."""

import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from pathlib import Path

from . import layout, process
from .layout import Program
from .process import Outcome, Runner

FAILURE_LINES = 30
EXAMPLE_LINES = 8
NAMED_TESTS = 6
ISOLATED_SECONDS = 15


@dataclass(frozen=True)
class Options:
    """How to run each program."""

    jobs: int = 1
    # What goes before and after the executable on its command line.
    wrapper: list[str] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)
    # How many of a failed program's tests run again, each in a process of its own.
    isolate: int = 0


@dataclass(frozen=True)
class Result:
    """A program's outcome, with a word on each of its tests that did not pass."""

    outcome: Outcome
    tests: dict[str, str]


def run(bundle: Path, programs: list[Program], runner: Runner, options: Options) -> bool:
    """Runs each program. Returns whether all passed."""
    results: dict[Program, Result] = {}
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:

        def run_one(program: Program) -> Result:
            return _run(program, program.unpack(bundle, Path(scratch)), runner, options)

        running = {pool.submit(run_one, program): program for program in programs}
        try:
            for finished in as_completed(running):
                program = running[finished]
                results[program] = finished.result()
                _show(program, results[program].outcome)
        finally:
            runner.stop()

    print("\n== summary")
    for program in programs:
        print(_summary(program, results[program]))
    passed = sum(not result.outcome.failure for result in results.values())
    print(f"{passed} of {len(programs)} programs passed; all output is in {runner.log}")
    return passed == len(programs)


def _run(program: Program, executable: Path, runner: Runner, options: Options) -> Result:
    command = [*options.wrapper, str(executable)]
    outcome = runner.run(str(program), command + options.arguments)
    if program.kind != layout.TESTS or not outcome.failure or not outcome.output:
        return Result(outcome, {})
    tests = _not_passed(executable, options.arguments, outcome.output)
    # A fault on the GPU ends its context, and so fails every later test of the process.
    for name in list(tests)[: options.isolate]:
        only = [*command, "--include-ignored", "--exact", name]
        alone = runner.run(f"{program} {name}", only, ISOLATED_SECONDS)
        tests[name] += f"; alone: {alone.failure or 'passed'}"
    return Result(outcome, tests)


def _not_passed(executable: Path, arguments: list[str], output: str) -> dict[str, str]:
    """The tests that failed, in the order in which they did, then those that never finished."""
    ended = dict(re.findall(r"test (\S+)(?: - should panic)? \.\.\. (ok|FAILED|ignored)", output))
    tests = {name: "failed" for name, verdict in ended.items() if verdict == "FAILED"}
    if "\ntest result: " not in output:
        listing = [str(executable), *arguments, "--list"]
        listed = subprocess.run(listing, capture_output=True, text=True, check=False).stdout
        names = re.findall(r"(?m)^(\S+): test$", listed)
        tests |= {name: "unfinished" for name in names if name not in ended}
    return tests


def _show(program: Program, outcome: Outcome) -> None:
    if outcome.failure:
        lines = [line for line in outcome.output.splitlines() if not line.endswith(" ... ok")]
        shown = process.tail("\n".join(filter(None, lines)), FAILURE_LINES)
    elif program.kind == layout.EXAMPLES:
        shown = process.tail(outcome.output, EXAMPLE_LINES)
    else:
        shown = "\n".join(re.findall(r"(?m)^.*(?:\bskipped:|\.\.\. ignored).*$", outcome.output))
    if shown:
        print(f"== {program}\n{shown}", flush=True)


def _summary(program: Program, result: Result) -> str:
    outcome = result.outcome
    details = [outcome.failure]
    details += re.findall(r"test result: \w+\. (\d+ passed; \d+ failed)", outcome.output)[-1:]
    details += re.findall(r"(?:ERROR|RACECHECK|LEAK) SUMMARY: (.*)", outcome.output)[-2:]
    verdict = "FAILED" if outcome.failure else "ok"
    text = ", ".join(filter(None, details))
    lines = [f"{verdict:6} {program.name:24} {outcome.seconds:6.1f} s  {text}".rstrip()]
    lines += [f"         {name}: {word}" for name, word in result.tests.items()][:NAMED_TESTS]
    if len(result.tests) > NAMED_TESTS:
        lines.append(f"         and {len(result.tests) - NAMED_TESTS} more")
    return "\n".join(lines)
