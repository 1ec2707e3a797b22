"""Captures each stack in a worker, stores the captures, and passes them to the judge."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

from tck.comparison.allow_list import read_allow_list
from tck.core.errors import SetupError
from tck.core.evidence import Evidence
from tck.core.targets import split_target
from tck.equivalence import jobs
from tck.equivalence.captures import read_capture, write_capture
from tck.equivalence.cases import Capture, CapturedCase, CapturedFixture, CaseReply, Fixture, StackFacts
from tck.equivalence.inputs import Inputs
from tck.equivalence.judge import Strictness, coverage_of, judge_equivalence
from tck.equivalence.result import CaptureResult, Equivalence
from tck.files.outputs import Kind, check_output, write_whole
from tck.output.progress import Progress
from tck.output.publishing import published_error
from tck.worker.pool import Worker, WorkerDied, WorkerPool, must_survive

DIFF_JSON, DIFF_MARKDOWN = "diff.json", "diff.md"


@dataclass(frozen=True)
class _LiveStack:
    """An adoption that is yet to be captured. `worker`, if it has one, has imported its target already."""

    name: str
    source: str
    variable: str
    worker: Worker | None


def capture(target: str, inputs: Inputs, output: Path, *, redact: bool, progress: Progress) -> CaptureResult:
    """Evaluates the fixtures with the target's only adoption, and writes the capture."""
    _refuse_inside_fixtures(Path(os.path.realpath(output)).parent, inputs.fixtures, "-o")
    with WorkerPool() as pool:
        worker = pool.spawn(target)  # It starts up while the fixtures are read.
        wanted = inputs.read()
        check_output(output, "-o", Kind.CAPTURE)
        stack, *others = _stacks_in(worker)
        if others:
            choices = ", ".join(f"{found.source}:{found.variable}" for found in (stack, *others))
            raise SetupError(f"{target} has several adoptions, and a capture is of one.", f"Name one of {choices}.")
        captured = _capture_stack(pool, stack, wanted, progress)
    replies, evidence = captured.replies, captured.evidence(wanted)
    unanswered = Counter(reply.obstacle for reply in replies if reply.obstacle)
    for fixture in wanted:
        if obstacle := (kept := captured.fixtures[fixture.name]).obstacle:
            unanswered[obstacle] += len(fixture.cases) - len(kept.cases)
    if is_written := evidence.wanted > 0 and _may_write(output, evidence):
        write_capture(output, captured.redacted() if redact else captured)
    return CaptureResult(
        stack=captured.stack,
        file=str(output) if is_written else None,
        answered=evidence.wanted,
        resolved=sum(reply.resolved for reply in replies),
        errors=evidence.wanted - evidence.answered,
        unanswered=dict(+unanswered),
        coverage=coverage_of(wanted, captured),
        missing_attributes=[missing for fixture in wanted for missing in fixture.missing],
    )


def equivalence(
    stacks: Sequence[str],
    inputs: Inputs,
    out: Path | None,
    *,
    allow: Path | None,
    redact: bool,
    strictness: Strictness,
    progress: Progress,
) -> Equivalence:
    """Captures and compares stacks: targets, or paths of captures. They run in turn, since two may share a backend."""
    if out:
        _refuse_inside_fixtures(out, inputs.fixtures, "--out")
    allowances = () if allow is None else read_allow_list(allow)
    with WorkerPool() as pool:
        workers = {n: pool.spawn(stack) for n, stack in enumerate(stacks) if not _names_a_capture(stack)}
        wanted = inputs.read()
        sources: list[_LiveStack | Path] = []
        for position, stack in enumerate(stacks):
            sources += _stacks_in(workers[position]) if position in workers else [Path(stack)]
        if len(sources) < 2:
            raise SetupError("It takes two stacks to compare.", "Name another target or a saved capture.")
        saved = {source: read_capture(source) for source in sources if isinstance(source, Path)}
        names = list(_file_names(sources, saved, out, inputs.files))
        if out:
            for source, name in zip(sources, names, strict=True):
                if not _is_same_file(out / f"{name}.json", source):
                    check_output(out / f"{name}.json", "--out", Kind.CAPTURE)
            _clear_verdict([out / DIFF_JSON, out / DIFF_MARKDOWN])
        captures = []
        for source, name in zip(sources, names, strict=True):
            if isinstance(source, Path):
                captured = saved[source].named(name)
            else:
                captured = _capture_stack(pool, replace(source, name=name), wanted, progress)
            captures.append(captured.redacted() if redact else captured)
            if not out or _is_same_file(path := out / f"{name}.json", source):
                continue
            if _may_write(path, captured.evidence(wanted)):
                write_capture(path, captures[-1])
            else:
                progress.warn(name, SetupError(f"Too few cases had answers, so the earlier {path} was left as it is."))
    return judge_equivalence(wanted, captures, allowances, strictness)


def _may_write(path: Path, evidence: Evidence) -> bool:
    """Whether to write the capture. One with too few answers never replaces an earlier file."""
    return evidence.is_enough or not path.is_file()


def _refuse_inside_fixtures(folder: Path, fixtures: Path | None, option: str) -> None:
    if fixtures and fixtures.is_dir() and folder.resolve().is_relative_to(fixtures.resolve()):
        message = f"{folder} is inside {fixtures}, where what is written would be read as fixtures next time."
        raise SetupError(message, f"Choose another {option}.")


def _stacks_in(worker: Worker) -> list[_LiveStack]:
    with must_survive(f"{worker.target} does not import"):
        names = worker.call(jobs.adoption_names)
    source = split_target(worker.target)[0]
    return [
        _LiveStack(name, source, variable, None if n else worker) for n, (variable, name) in enumerate(names.items())
    ]


def _capture_stack(pool: WorkerPool, stack: _LiveStack, fixtures: Sequence[Fixture], progress: Progress) -> Capture:
    facts, by_name = StackFacts.unknown(stack.name), {fixture.name: fixture for fixture in fixtures}
    cases: dict[str, dict[str, CapturedCase]] = {fixture.name: {} for fixture in fixtures}
    obstacles: dict[str, str | None] = {}
    unfinished = "not-ready"  # The obstacle of a fixture that the worker does not finish.

    def receive(update: Any) -> None:
        nonlocal facts
        if "replies" in update:
            asked, kept = by_name[update["fixture"]].cases, cases[update["fixture"]]
            replies = list(map(CaseReply.from_json, update["replies"]))
            for position, index in zip(update["positions"], update["indexes"], strict=True):
                case = asked[position]
                kept[case.id] = CapturedCase(case.question.flag, case.digest, replies[index])
            progress.advance(stack.name, len(update["indexes"]))
        elif "finished" in update:
            obstacles[update["finished"]] = update["obstacle"]
        elif "stack" in update:
            facts = StackFacts(**update["stack"])
        elif "unreachable" in update:
            for name in cases:
                cases[name], obstacles[name] = {}, "not-ready"
        else:
            progress.warn(stack.name, published_error(SetupError(**update["warning"])))

    progress.add(stack.name, sum(len(fixture.cases) for fixture in fixtures))
    with stack.worker or pool.spawn(f"{stack.source}:{stack.variable}") as worker:
        try:
            worker.call(jobs.capture, receive, variable=stack.variable, fixtures=[f.for_worker() for f in fixtures])
        except WorkerDied as death:
            unfinished = "cut-short"
            error = SetupError(f"The worker {death.how}.", detail=death.output or None)
            progress.warn(stack.name, published_error(error))
    kept = {name: CapturedFixture(cases[name], obstacles.get(name, unfinished)) for name in cases}
    return Capture(facts, kept).named(stack.name)


def _clear_verdict(paths: Sequence[Path]) -> None:
    """Removes an earlier run's results, so that they are not taken for this run's if it fails."""
    for path in paths:
        check_output(path, "--out")
    for path in filter(Path.is_file, paths):
        write_whole(path, "") if path.is_symlink() else path.unlink()


def _names_a_capture(stack: str) -> bool:
    """Whether the argument is a capture's path. `acme.json` is a module, unless there is such a file."""
    could_be_module = all(part.isidentifier() for part in stack.split("."))
    return stack.lower().endswith(".json") and (os.path.lexists(stack) or not could_be_module)


def _file_names(
    sources: Sequence[_LiveStack | Path], saved: dict[Path, Capture], out: Path | None, files: Sequence[Path]
) -> Iterator[str]:
    """Chooses a distinct name for each stack's capture, such that no input is overwritten."""
    taken = {Path(DIFF_JSON).stem}
    live = {source.name.lower() for source in sources if isinstance(source, _LiveStack)}
    for source in sources:
        if isinstance(source, Path):
            recorded = saved[source].stack.name
            by_file = recorded.lower() in live | taken or (out and _is_same_file(out / source.name, source))
            wish = re.sub(r"[^\w.-]+", "_", source.stem if by_file else recorded, flags=re.ASCII)[:100].strip(".")
        else:
            wish = source.name
        inputs = [path for path in (*saved, *files) if not _is_same_file(path, source)]
        for name in (f"{wish or 'stack'}-{n}".removesuffix("-1") for n in count(1)):
            if name.lower() not in taken and not any(out and _is_same_file(out / f"{name}.json", p) for p in inputs):
                taken.add(name.lower())
                yield name
                break


def _is_same_file(path: Path, other: object) -> bool:
    return isinstance(other, Path) and path.exists() and path.samefile(other)
