"""`tck capture`: record a stack's answers to the fixtures, in a worker."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tck.core.errors import Exit, SetupError
from tck.core.evidence import Evidence, is_answer
from tck.core.targets import split_target
from tck.files.captures import write_capture
from tck.files.fixtures import read_fixtures
from tck.files.outputs import Kind, check_output
from tck.model.captures import Capture, CapturedCase, CapturedFixture, Reply, StackFacts
from tck.model.fixtures import Fixture
from tck.output.progress import Meter
from tck.worker.pool import Crew, Worker, WorkerDied, must_survive


@dataclass(frozen=True)
class LiveStack:
    """`worker` has imported the target already, if there is one."""

    name: str
    source: str
    variable: str
    worker: Worker | None


@dataclass(frozen=True)
class CaptureResult:
    """`path` is None if nothing was written. `unanswered` counts cases by obstacle.

    `answered` counts the cases that were asked, whatever came back, and `evidence` says how many had a real answer.
    """

    stack: StackFacts
    path: Path | None
    answered: int
    resolved: int
    unanswered: dict[str, int]
    evidence: Evidence

    @property
    def exit_code(self) -> Exit:
        return Exit.CANNOT_TELL if self.unanswered or not self.evidence.is_enough else Exit.HOLDS


def capture(target: str, fixtures: Path, output: Path, *, redact: bool, meter: Meter) -> CaptureResult:
    refuse_inside_fixtures(Path(os.path.realpath(output)).parent, fixtures, "-o")
    with Crew() as crew:
        worker = crew.hire(target)  # It starts up while the fixtures are read.
        wanted = read_fixtures(fixtures)
        check_output(output, "-o", Kind.CAPTURE)
        stack, *others = stacks_in(worker)
        if others:
            choices = ", ".join(f"{found.source}:{found.variable}" for found in (stack, *others))
            raise SetupError(f"{target} has several adoptions, and a capture is of one.", f"Name one of {choices}.")
        captured = capture_stack(crew, stack, wanted, meter)
    replies = [case.reply for fixture in captured.fixtures.values() for case in fixture.cases.values()]
    unanswered = Counter(reply.obstacle for reply in replies if reply.obstacle)
    for fixture in wanted:
        if obstacle := (held := captured.fixtures[fixture.name]).obstacle:
            unanswered[obstacle] += len(fixture.cases) - len(held.cases)
    answers = [reply.answer for reply in replies if reply.answer]
    evidence = Evidence(sum(map(is_answer, answers)), len(answers), "cases")
    # A run that mostly failed is worth a look, but not the earlier capture.
    if is_written := evidence.is_enough or (bool(answers) and not output.is_file()):
        write_capture(output, captured.redacted() if redact else captured)
    resolved = sum(reply.resolved for reply in replies)
    return CaptureResult(
        captured.stack, output if is_written else None, len(answers), resolved, dict(+unanswered), evidence
    )


def refuse_inside_fixtures(folder: Path, fixtures: Path, option: str) -> None:
    if fixtures.is_dir() and folder.resolve().is_relative_to(fixtures.resolve()):
        message = f"{folder} is inside {fixtures}, where what is written would be read as fixtures next time."
        raise SetupError(message, f"Choose another {option}.")


def stacks_in(worker: Worker) -> list[LiveStack]:
    with must_survive(f"{worker.target} does not import"):
        names = worker.call("tck.runner.jobs.capture:check")
    source = split_target(worker.target)[0]
    return [
        LiveStack(name, source, variable, None if n else worker) for n, (variable, name) in enumerate(names.items())
    ]


def capture_stack(crew: Crew, stack: LiveStack, fixtures: Sequence[Fixture], meter: Meter) -> Capture:
    facts, by_name = StackFacts(stack.name), {fixture.name: fixture for fixture in fixtures}
    cases: dict[str, dict[str, CapturedCase]] = {fixture.name: {} for fixture in fixtures}
    obstacles: dict[str, str | None] = {}
    usual_obstacle = "not-ready"

    def follow(news: Any) -> None:
        nonlocal facts
        if "replies" in news:
            asked, held = by_name[news["fixture"]].cases, cases[news["fixture"]]
            replies = list(map(Reply.from_json, news["replies"]))
            for position, pick in zip(news["positions"], news["picks"], strict=True):
                case = asked[position]
                held[case.id] = CapturedCase(case.question.flag, case.digest, replies[pick])
            meter.advance(stack.name, len(news["picks"]))
        elif "finished" in news:
            obstacles[news["finished"]] = news["obstacle"]
        elif "stack" in news:
            facts = StackFacts.from_json(news["stack"])
        elif "unreachable" in news:
            for name in cases:
                cases[name], obstacles[name] = {}, "not-ready"
        else:
            meter.complain(stack.name, SetupError(**news["complaint"]))

    meter.add(stack.name, sum(len(fixture.cases) for fixture in fixtures))
    with stack.worker or crew.hire(f"{stack.source}:{stack.variable}") as worker:
        try:
            worker.call(
                "tck.runner.jobs.capture:capture",
                follow,
                variable=stack.variable,
                fixtures=[f.for_worker() for f in fixtures],
            )
        except WorkerDied as death:
            usual_obstacle = "cut-short"
            meter.complain(stack.name, SetupError(f"The worker {death.how}.", detail=death.output or None))
    held = {name: CapturedFixture(cases[name], obstacles.get(name, usual_obstacle)) for name in cases}
    return Capture(facts, held).named(stack.name)
