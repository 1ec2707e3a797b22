"""The parts of a report's summary. `tck run` and `tck show` are both made of them."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Self

from pydantic import ConfigDict, GetPydanticSchema
from pydantic_core import core_schema

from tck.files.models import JsonModel
from tck.output.document import Block, Heading, Items, Line, Table, Tone, Verbatim, counted
from tck.report.report import BY_CONCERN, Gap, Outcome, Report, ScenarioResult, State, by_root_cause, tally
from tck.suite.scenarios import skip_reason

TONES: dict[State, Tone] = {
    Outcome.PASSED: "good",
    Outcome.FAILED: "bad",
    Outcome.KNOWN_DEVIATION: "doubt",
    Outcome.NOT_TESTED: "doubt",
    Outcome.DECLINED: "quiet",
    Outcome.INEXPRESSIBLE: "quiet",
    Outcome.SKIPPED: "quiet",
    Gap.NOT_EXAMINED: "doubt",
    Gap.NOT_IN_SUITE: "quiet",
    Gap.NO_RESULTS: "quiet",
}

_MAX_LISTED = 5


def a_count_for_each(words: Iterable[str]) -> GetPydanticSchema:
    """Makes a `dict[str, int]` in a model a closed object with these members."""
    members = {str(word): core_schema.typed_dict_field(core_schema.int_schema(ge=0)) for word in words}
    return GetPydanticSchema(lambda *_: core_schema.typed_dict_schema(members, extra_behavior="forbid"))


OutcomeCounts = Annotated[dict[str, int], a_count_for_each(Outcome)]


def outcome_counts(counts: Counter[Outcome]) -> OutcomeCounts:
    return {outcome.value: counts[outcome] for outcome in Outcome}


class Tally(JsonModel):
    """How many scenarios had each outcome."""

    model_config = ConfigDict(alias_generator=lambda name: name.replace("_", " "))

    passed: int
    failed: int
    known_deviation: int
    not_tested: int
    declined: int
    inexpressible: int
    skipped: int

    @classmethod
    def of(cls, results: Iterable[ScenarioResult]) -> Self:
        return cls.model_validate(outcome_counts(tally(results)))


def identity(report: Report, suite: str | None = None) -> Iterator[Block]:
    """Without `suite`, the envelope's word is taken for it."""
    envelope = report.envelope
    provider, sdk, backend = envelope.provider, envelope.sdk, envelope.backend
    yield Heading(f"{report.name}: {provider.name} {provider.version or ''}".rstrip())
    suite = suite or envelope.tck.spec_release or envelope.tck.spec_revision
    described = backend.description or backend.control_api
    yield Line(f"{provider.language}, {sdk.name} {sdk.version}; suite {suite}; backend: {described}", "quiet")


def capability_table(report: Report, *, believed: bool = True) -> Iterator[Block]:
    """The outcomes of each capability. Those of a report that is not `believed` get no colour."""
    overall = tally(report.results)
    shown = [outcome for outcome in Outcome if outcome is Outcome.PASSED or overall[outcome]]
    rows = []
    for group, results in report.by_capability().items():
        counts = tally(results)
        worst = next(outcome for outcome in BY_CONCERN if counts[outcome])
        rows.append(
            [Line(group, TONES[worst] if believed else "plain"), *(counts[outcome] or "-" for outcome in shown)]
        )
    yield Table(["", *shown], rows)


def skips(report: Report) -> Iterator[Block]:
    if reasons := skip_reasons(report):
        yield Heading("Skipped", 2)
        yield Items(reasons)


def skip_reasons(report: Report) -> list[str]:
    left_out = report.facts.left_out if report.facts else {}
    missing = Counter(tag for result in report.results if not result.outcome.ran for tag in result.missing)
    reasons = [
        f"{skip_reason((tag,), report.inexpressible, left_out)} ({counted(number, 'scenario')})"
        for tag, number in sorted(missing.items())
    ]
    return reasons + [f"{r.id} skipped itself" for r in report.results if r.outcome is Outcome.SKIPPED]


def not_tested(report: Report) -> Iterator[Block]:
    if results := [result for result in report.results if result.outcome is Outcome.NOT_TESTED]:
        yield Heading("Not tested", 2)
        yield Items([f"{result.id}: {result.message}" for result in results])


def deviations(report: Report) -> Iterator[Block]:
    items = []
    for deviation, effects in zip(report.envelope.known_deviations or (), deviation_effects(report), strict=True):
        notes = "; ".join(filter(None, [*effects, deviation.issue]))
        items.append(deviation.summary + (f" ({notes})" if notes else ""))
    if items:
        yield Heading("Known deviations", 2)
        yield Items(items)


def deviation_effects(report: Report) -> Iterator[list[str]]:
    """What each of the envelope's deviations came to in this run."""
    failing = Counter(position for r in report.results if r.outcome.is_failure for position in r.deviations)
    for position, deviation in enumerate(report.envelope.known_deviations or ()):
        effects = []
        if failing[position]:
            effects.append(f"{counted(failing[position], 'scenario')} failed")
        elif deviation.capability:
            declared = deviation.capability in report.envelope.declaration.declared
            effects.append(f"concerns {deviation.capability}" if declared else f"{deviation.capability} is withheld")
        if report.facts and position < len(report.facts.deviations) and report.facts.deviations[position].dormant:
            effects.append(f"dormant in this suite: {', '.join(report.facts.deviations[position].dormant)}")
        yield effects


def failures(results: Sequence[ScenarioResult], repeat: Callable[[str], str] | None = None) -> Iterator[Block]:
    """Each root cause once. `repeat` gives the command that runs a scenario again."""
    if results:
        yield Heading("Failures", 2)
    for first, *others in by_root_cause(results):
        scenario, step = first.scenario, first.decisive_step
        known = " (known deviation)" if first.outcome is Outcome.KNOWN_DEVIATION else ""
        yield Line(f"✗ {scenario.name}{known}", TONES[first.outcome])
        lines = [f"scenario: {scenario.id}"]
        if step:
            lines.append(f"step:     {f'{step.step.keyword} {step.step.text}' if step.step else step.hook}")
        lines.append(first.message or first.status.name)
        if scenario.requirements:
            lines.append(f"spec:     {', '.join(scenario.requirements)}")
        if scenario.quality:
            lines.append(f"quality:  {scenario.quality}")
        if repeat:
            lines.append(f"repeat:   {repeat(scenario.id)}")
        if others:
            lines.append(f"The same cause fails {counted(len(others), 'more scenario')}:")
            lines += [f"  {other.id}" for other in others[:_MAX_LISTED]] + ["  …"] * (len(others) > _MAX_LISTED)
        yield Verbatim("\n".join(lines))


def setup_notes(report: Report) -> Iterator[Block]:
    facts = report.facts
    if facts and facts.dormant:
        yield Line(f"Dormant, because this suite has no scenario for them: {', '.join(facts.dormant)}.", "quiet")
    if facts and facts.base_context_keys:
        affected = counted(sum(result.base_context_added for result in report.results), "scenario")
        keys = ", ".join(facts.base_context_keys)
        yield Line(f"A base context ({keys}) was added, also to {affected} that meant to ask without one.", "quiet")


def totals(results: Iterable[ScenarioResult]) -> str:
    counts = tally(results)
    always = (Outcome.PASSED, Outcome.FAILED)
    return ", ".join(count_of(outcome, counts[outcome]) for outcome in Outcome if counts[outcome] or outcome in always)


def count_of(outcome: Outcome, number: int) -> str:
    return counted(number, outcome) if outcome is Outcome.KNOWN_DEVIATION else f"{number:,} {outcome}"


def offer_missing_flags(keys: Iterable[str], listed: Mapping[str, str]) -> Iterator[Block]:
    reasons = {**listed, **dict.fromkeys(keys, "the testbed does not serve it")}
    yield Line("If the testbed cannot serve them, give its backend this, and their scenarios count as not tested:")
    yield Verbatim(f"missing_flags={json.dumps(reasons, ensure_ascii=False)}")
