"""The text that `tck explore` prints."""

from __future__ import annotations

from collections.abc import Iterator

from tck.core.errors import Exit
from tck.core.harm import HARM_MEANINGS
from tck.exploration.result import Exploration, ExploreResult, FoundFailure
from tck.output.document import Block, Heading, Items, Line, Verbatim, counted, shortened

# About a screen. The JSON and the feature file have the rest.
_MAX_LINES, _MAX_WIDTH, _MAX_UNSTEADY = 60, 300, 3


def explore_document(result: ExploreResult) -> list[Block]:
    blocks = [block for one in result.adoptions for block in _adoption(one, result)]
    if result.feature:
        where = f"The scenario is in {result.file}." if result.file else "Save it with -o FILE."
        blocks.append(Line(f"{where} To run it, name its folder in the adoption's extensions=, and then:"))
        blocks.append(Verbatim("tck run TARGET --partial --only 'extensions/*'"))
    return blocks


def _adoption(one: Exploration, result: ExploreResult) -> Iterator[Block]:
    yield Heading(one.name)
    if one.avoided:
        yield Line("Steered around:")
        yield Items([f"{entry.because}: {shortened('; '.join(entry.what), _MAX_WIDTH)}" for entry in one.avoided])
    if one.repeated:
        yield Line(f"{counted(len(one.repeated), 'scenario')} failed during a stall of ours, and passed when repeated.")
    for unsteady in one.unsteady[:_MAX_UNSTEADY]:
        yield Line("Unsteady: a scenario failed, and passed when repeated alone in a new process.", "doubt")
        for number, message in enumerate(unsteady.attempts, 1):
            yield Verbatim(f"Attempt {number} failed:\n{message}" if message else f"Attempt {number} passed.")
    yield from map(Verbatim, one.unexplained)
    yield from (Line(message, "doubt") for message in one.not_tested[:_MAX_UNSTEADY])
    tried = _tried(one, result.seed)
    if one.failure:
        yield from _failure(one.failure, is_written=result.file is not None)
        yield Line(f"{one.name}: a failure, which repeated in a new process. Before it, {tried}", "bad")
    elif one.exit_code is Exit.HOLDS:
        yield Line(f"{one.name}: nothing found. {tried}", "good")
    else:
        yield Line(f"{one.name}: inconclusive. {_why_inconclusive(one)} {tried}", "doubt")


def _why_inconclusive(one: Exploration) -> str:
    if one.unsteady:
        return f"{counted(len(one.unsteady), 'failure')} did not repeat."
    if one.unexplained:
        return "The provider failed outside the generated scenarios. Try `tck run`."
    if one.not_tested:
        return "Some scenarios were not tested."
    return one.evidence.sentence("could be judged")


def _tried(one: Exploration, seed: int) -> str:
    parts = [counted(getattr(one.tried, f"{noun}s"), noun) for noun in ("answer", "change", "outage", "restart")]
    passed = f"{counted(one.tried.scenarios, 'scenario')} passed, with {', '.join(parts[:-1])} and {parts[-1]}"
    skipped = f", and {one.passed_over:,} could not be judged" if one.passed_over else ""
    return f"{passed}{skipped} (seed {seed}, {one.seconds:.0f} s)."


def _failure(failure: FoundFailure, *, is_written: bool) -> Iterator[Block]:
    lines = failure.feature.splitlines()
    if is_written:
        lines = [shortened(line, _MAX_WIDTH) for line in lines[:_MAX_LINES]] + ["…"] * (len(lines) > _MAX_LINES)
    yield Verbatim("\n".join(line for line in lines if not line.startswith("  # ")))
    yield Verbatim(failure.message)
    if meaning := HARM_MEANINGS.get(failure.harm):
        yield Line(f"Harm: {failure.harm}. The application {meaning}.")
