"""What `tck explore` prints and writes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import Field, WithJsonSchema

from tck.core.errors import Exit
from tck.core.harm import HARM_MEANINGS, Harm
from tck.exploration.search import Exploration
from tck.files.models import JsonModel, JsonOutput
from tck.output.document import Block, Heading, Items, Line, Verbatim, counted, one_line, shortened

FIRST_LINE = "# Written by tck explore"
_MAX_LINES = 60
_Exit = Annotated[
    Exit, WithJsonSchema({"description": "0 nothing was found, 1 a failure, 3 inconclusive.", "enum": [0, 1, 3]})
]


class TriedJson(JsonModel):
    scenarios: int
    answers: int = Field(description="Those that were held to the model.")
    changes: int
    outages: int = Field(description="With the spells of faulty replies.")
    restarts: int


class AvoidedJson(JsonModel):
    because: str = Field(description="A known deviation's summary, or why the backend lacks a flag.")
    what: list[str] = Field(description="For people: the wording may change.")


class FailureJson(JsonModel):
    message: str
    harm: Harm
    symptom: str | None
    feature: str = Field(description="A feature file whose one scenario fails so.")


class ExplorationJson(JsonModel):
    name: str
    exit: _Exit
    seconds: float
    tried: TriedJson = Field(description="In the scenarios that passed.")
    passed_over: int = Field(description="Scenarios that met a known deviation, or whose flags the backend refused.")
    avoided: list[AvoidedJson]
    failure: FailureJson | None
    unrepeated: list[str] = Field(description="The messages of failures that did not repeat.")


class ExploreOutput(JsonOutput):
    """`tck explore --format json`."""

    exit: _Exit
    seed: int
    file: str | None = Field(description="The feature file that was written, if any.")
    adoptions: list[ExplorationJson] = Field(min_length=1)


def feature_text(explorations: Sequence[Exploration], seed: int) -> str:
    scenarios = []
    for one in explorations:
        if one.finding:
            comments = "".join(f"  # {one_line(line)}\n" for line in one.finding.sighting.message.splitlines()[:3])
            scenarios.append(f"\n{comments}{one.finding.script.gherkin(f'Found on {one.name} with seed {seed}')}")
    head = f"{FIRST_LINE}.\nFeature: Explored\n  Quality: a generated scenario, within what the provider declares.\n"
    return head + "".join(scenarios)


def explore_document(explorations: Sequence[Exploration], seed: int, file: str | None) -> list[Block]:
    blocks = [block for one in explorations for block in _one(one, seed, is_written=file is not None)]
    if any(one.finding for one in explorations):
        where = f"The scenario is in {file}." if file else "Save it with -o FILE."
        blocks.append(Line(f"{where} To run it, name its folder in the adoption's extensions=, and then:"))
        blocks.append(Verbatim("tck run TARGET --partial --only 'extensions/*'"))
    return blocks


def _one(one: Exploration, seed: int, *, is_written: bool) -> Iterator[Block]:
    yield Heading(one.name)
    if one.avoided:
        yield Line("Steered around:")
        yield Items([f"{why}: {shortened('; '.join(what), 300)}" for why, what in one.avoided.items()])
    for message in one.doubts[:3]:
        yield Line("Unsteady: this failure did not repeat in a fresh process.", "doubt")
        yield Verbatim(message)
    parts = [counted(one.counts[f"{noun}s"], noun) for noun in ("answer", "change", "outage", "restart")]
    tried = f"{counted(one.counts['scenarios'], 'scenario')} passed, with {', '.join(parts[:-1])} and {parts[-1]}"
    tried += f", and {one.passed_over:,} could not be judged" * bool(one.passed_over)
    tried += f" (seed {seed}, {one.seconds:.0f} s)."
    if one.finding:
        failure, lines = one.finding.sighting.failure, feature_text([one], seed).splitlines()
        if is_written:
            lines = [shortened(line, 300) for line in lines[:_MAX_LINES]] + ["…"] * (len(lines) > _MAX_LINES)
        yield Verbatim("\n".join(line for line in lines if not line.startswith("  # ")))
        yield Verbatim(one.finding.sighting.message)
        if meaning := HARM_MEANINGS.get(failure.harm):
            yield Line(f"Harm: {failure.harm}. The application {meaning}.")
        yield Line(f"{one.name}: a failure, which repeated in a new process. Before it, {tried}", "bad")
    elif one.exit_code is Exit.HOLDS:
        yield Line(f"{one.name}: nothing found. {tried}", "good")
    else:
        why = "A failure did not repeat." if one.doubts else one.evidence.sentence("could be judged")
        yield Line(f"{one.name}: cannot tell. {why} {tried}", "doubt")


def explore_json(explorations: Sequence[Exploration], seed: int, file: str | None) -> ExploreOutput:
    def failure_of(one: Exploration) -> FailureJson | None:
        if one.finding is None:
            return None
        message, failure = one.finding.sighting.message, one.finding.sighting.failure
        return FailureJson(message=message, harm=failure.harm, symptom=failure.text, feature=feature_text([one], seed))

    adoptions = [
        ExplorationJson(
            name=one.name,
            exit=one.exit_code,
            seconds=round(one.seconds, 1),
            tried=TriedJson(**{name: one.counts[name] for name in TriedJson.model_fields}),
            passed_over=one.passed_over,
            avoided=[AvoidedJson(because=why, what=what) for why, what in one.avoided.items()],
            failure=failure_of(one),
            unrepeated=one.doubts,
        )
        for one in explorations
    ]
    return ExploreOutput(exit=Exit.worst(one.exit for one in adoptions), seed=seed, file=file, adoptions=adoptions)
