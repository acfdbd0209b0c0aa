"""Runs tests or examples side by side, and sums up."""

import argparse
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from . import layout, process
from .layout import Program
from .process import Outcome

FAILURE_LINES = 60
EXAMPLE_LINES = 8


def run(
    bundle: Path, programs: list[Program], wrapper: list[str], options: argparse.Namespace
) -> bool:
    """Runs each program, under `wrapper` if there is one. Returns whether all passed."""
    outcomes: dict[Program, Outcome] = {}
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:

        def run_one(program: Program) -> Outcome:
            executable = program.unpack(bundle, Path(scratch))
            command = [*wrapper, str(executable), *options.arguments]
            return process.run(command, options.timeout)

        running = {pool.submit(run_one, program): program for program in programs}
        for finished in as_completed(running):
            program = running[finished]
            outcomes[program] = finished.result()
            _show(program, outcomes[program], options)

    print("\n== summary")
    for program in programs:
        print(_summary(program, outcomes[program]))
    failed = sum(bool(outcome.failure) for outcome in outcomes.values())
    print(f"{len(programs) - failed} of {len(programs)} programs passed")
    return failed == 0


def _show(program: Program, outcome: Outcome, options: argparse.Namespace) -> None:
    if options.log:
        with options.log.open("a") as log:
            log.write(f"== {program.kind}/{program.name}\n{outcome.output}\n")
    if options.verbose:
        shown = outcome.output
    elif outcome.failure:
        lines = [line for line in outcome.output.splitlines() if not line.endswith(" ... ok")]
        shown = process.tail("\n".join(filter(None, lines)), FAILURE_LINES)
    elif program.kind == layout.EXAMPLES:
        shown = process.tail(outcome.output, EXAMPLE_LINES)
    else:
        shown = "\n".join(re.findall(r"(?m)^.*\b(?:skipped:|\.\.\. ignored).*$", outcome.output))
    if shown:
        print(f"== {program.kind}/{program.name}\n{shown}", flush=True)


def _summary(program: Program, outcome: Outcome) -> str:
    details = [outcome.failure]
    details += re.findall(r"test result: \w+\. (\d+ passed; \d+ failed)", outcome.output)[-1:]
    details += re.findall(r"(?:ERROR|RACECHECK) SUMMARY: (.*)", outcome.output)[-1:]
    details += re.findall(r"(?m)^test (\S+) .*\.\.\. FAILED$", outcome.output)[:8]
    verdict = "FAILED" if outcome.failure else "ok"
    text = ", ".join(filter(None, details))
    return f"{verdict:6} {program.name:24} {outcome.seconds:6.1f} s  {text}".rstrip()
