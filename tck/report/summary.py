"""Builds the sections of a report's summary, for `tck run` and `tck show`."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, GetPydanticSchema
from pydantic_core import core_schema

from tck.core.errors import Limit
from tck.core.failure import Failure
from tck.core.harm import HARM_MEANINGS, Cover, Harm
from tck.files.models import JsonModel
from tck.output.document import Block, Heading, Items, Line, Table, Tone, Verbatim, counted, shortened
from tck.report.assessment import Assessment
from tck.report.attempt import AttemptResult, are_known
from tck.report.causes import Cause
from tck.report.report import BY_CONCERN, MANDATORY, Gap, Outcome, Report, ScenarioResult, State, tally
from tck.suite.requirements import Level
from tck.suite.scenarios import skip_reason
from tck.suite.situations import SITUATION_MEANINGS, Situation

TONES: dict[State, Tone] = {
    Outcome.PASSED: "good",
    Outcome.FAILED: "bad",
    Outcome.KNOWN_DEVIATION: "doubt",
    Outcome.UNSTEADY: "doubt",
    Outcome.NOT_TESTED: "doubt",
    Outcome.DECLINED: "quiet",
    Outcome.INEXPRESSIBLE: "quiet",
    Outcome.SKIPPED: "quiet",
    Gap.NOT_EXAMINED: "doubt",
    Gap.NOT_IN_SUITE: "quiet",
    Gap.NO_RESULTS: "quiet",
}

UNSTEADY_ADVICE = (
    "If the provider has a race, fix it, or declare it in a deviation with intermittent=True. "
    "If copies of the adoption share a file or a port, set parallel=False. "
    "If the process died, work that an earlier scenario's provider left running may have ended it."
)

OTHER_SYMPTOMS = "other symptoms, which we guess to have the same cause"

_MAX_SYMPTOM = 160
_MAX_UNEXAMINED = 400  # The words come from a driver or a stranger's report.

# Returns the command that reruns a scenario.
RerunCommand = Callable[[str], str]


def a_count_for_each(words: Iterable[str]) -> GetPydanticSchema:
    """Makes a `dict[str, int]` in a model a closed object with these members."""
    count = core_schema.int_schema(ge=0)
    # Stored outputs from before that outcome lack it.
    members = {str(word): core_schema.typed_dict_field(count, required=word != Outcome.UNSTEADY) for word in words}
    return GetPydanticSchema(lambda *_: core_schema.typed_dict_schema(members, extra_behavior="forbid"))


OutcomeCounts = Annotated[dict[str, int], a_count_for_each(Outcome)]


def outcome_counts(counts: Counter[Outcome]) -> OutcomeCounts:
    return {outcome.value: counts[outcome] for outcome in Outcome}


class Graded(JsonModel):
    """A scenario's level and situation and, if it failed, its harm and its cause."""

    level: Level = Level.UNKNOWN
    situation: Situation = Situation.UNKNOWN
    harm: Harm = Field(Harm.UNKNOWN, description="Only if it failed.")
    unexamined: list[str] = Field([], description="Only if it passed without seeing all that may be left running.")
    cause: str = Field("", description="Only if it failed. It is the same for all failures of one group.")


class AttemptJson(JsonModel):
    result: AttemptResult
    message: str | None


def attempts_json(result: ScenarioResult) -> dict[str, Any]:
    """Returns the member `attempts`, which only a repeated scenario has."""
    attempts = [AttemptJson(result=attempt.result, message=attempt.message) for attempt in result.attempts]
    return {"attempts": attempts} if attempts else {}


def grades(
    results: Sequence[ScenarioResult], assessment: Assessment
) -> Iterator[tuple[ScenarioResult, dict[str, Any]]]:
    """Yields each result with its members of `Graded`."""
    causes = {id(failure): cause.text for cause in assessment.causes for failure in cause.failures}
    for result in results:
        failure = {"harm": result.harm, "cause": causes[id(result)]} if result.harm else {}
        unexamined = {"unexamined": list(result.unexamined)} if result.unexamined else {}
        yield result, {"level": result.level, "situation": result.situation, **failure, **unexamined}


class Tally(JsonModel):
    """How many scenarios had each outcome."""

    model_config = ConfigDict(alias_generator=lambda name: name.replace("_", " "))

    passed: int
    failed: int
    known_deviation: int
    unsteady: int = 0
    not_tested: int
    declined: int
    inexpressible: int
    skipped: int

    @classmethod
    def of(cls, results: Iterable[ScenarioResult]) -> Self:
        return cls.model_validate(outcome_counts(tally(results)))


def identity(report: Report, suite: str | None = None) -> Iterator[Block]:
    """Yields the heading that says what was tested. By default the suite's name comes from the envelope."""
    envelope = report.envelope
    provider, sdk, backend = envelope.provider, envelope.sdk, envelope.backend
    yield Heading(f"{report.name}: {provider.name} {provider.version or ''}".rstrip())
    suite = suite or envelope.tck.spec_release or envelope.tck.spec_revision
    described = backend.description or backend.control_api
    yield Line(f"{report.language}, {sdk.name} {sdk.version}; suite {suite}; backend: {described}", "quiet")
    if text := provenance(report):
        yield Line(text, "quiet")


def provenance(report: Report) -> str:
    return "; ".join(f"{label}: {shortened(text, 200)}" for label, text in report.provenance().items())


def capability_table(report: Report, *, believed: bool = True) -> Iterator[Block]:
    """Yields a table of outcomes by capability. It has no colours if the report is not `believed`."""
    overall = tally(report.results)
    shown = [outcome for outcome in Outcome if outcome is Outcome.PASSED or overall[outcome]]
    rows, absent = [], report.absent_by_capability()
    for group, results in report.by_capability().items():
        counts = tally(results)
        worst = next(outcome for outcome in BY_CONCERN if counts[outcome])
        is_partial = worst is Outcome.PASSED and (absent[group] or counts[Outcome.DECLINED] or counts[Outcome.SKIPPED])
        rows.append(
            [
                Line(group_label(group), TONES[worst] if believed and not is_partial else "plain"),
                *(counts[outcome] or "-" for outcome in shown),
            ]
        )
    yield Table(["", *map(word_for, shown)], rows)


def group_label(group: str) -> str:
    """Returns a group's name for display. "Mandatory" would be taken for the spec's MUSTs."""
    return "always asked" if group == MANDATORY else group


def skips(report: Report) -> Iterator[Block]:
    if reasons := skip_reasons(report):
        yield Heading("Skipped", 2)
        yield Items(reasons)


def skip_reasons(report: Report) -> list[str]:
    left_out = report.facts.left_out if report.facts else {}
    gated = (result for result in report.results if not (result.outcome.ran or result.beyond))
    missing = Counter(tag for result in gated for tag in result.missing)
    reasons = [
        f"{skip_reason((tag,), report.inexpressible, left_out)} ({counted(number, 'scenario')})"
        for tag, number in sorted(missing.items())
    ]
    return reasons + [
        f"{r.id}: {r.message or 'it skipped itself'}" for r in report.results if r.outcome is Outcome.SKIPPED
    ]


def not_tested(report: Report) -> Iterator[Block]:
    if lines := untested_lines(report):
        yield Heading("Not tested", 2)
        yield Items(lines)


def untested_lines(report: Report) -> list[str]:
    """Returns a line for each scenario that was not tested. `driver_note` sums up those that a driver rules out."""
    results = [*report.untested, *report.beyond(Limit.SDK, Limit.BACKEND)]
    return [f"{result.id}: {' '.join((result.message or '').splitlines())}" for result in results]


def unsteady(report: Report, limit: int | None = None, repeat: RerunCommand | None = None) -> Iterator[Block]:
    """Yields the attempts of each unsteady scenario, or of the first `limit`, and what to try."""
    if not (results := [result for result in report.results if result.outcome is Outcome.UNSTEADY]):
        return
    yield Heading("Unsteady: failed, and did not fail again when repeated alone", 2)
    for result in results[:limit]:
        command = [f"repeat:   {repeat(result.id)}"] if repeat else []
        yield Verbatim("\n".join([f"scenario: {result.id}", attempts_in_words(result), *command]))
    if more := len(results) - len(results[:limit]):
        yield Line(f"… and {more:,} more, which -v lists.", "quiet")
    yield Line(UNSTEADY_ADVICE, "doubt")


def attempts_in_words(result: ScenarioResult) -> str:
    lines = []
    for number, attempt in enumerate(result.attempts, 1):
        harms = [failure.harm for failure in attempt.failures]
        how = "" if number == 1 else ", alone"
        lines.append(f"attempt {number}{how}: {attempt.result}" + (f" ({Harm.worst(harms)})" if harms else ""))
        lines += (f"  {line}" for line in (attempt.message or "").splitlines())
    return "\n".join(lines)


def deviations(report: Report) -> Iterator[Block]:
    items = []
    for deviation, effects in zip(report.envelope.known_deviations or (), deviation_effects(report), strict=True):
        notes = "; ".join(filter(None, [*effects, deviation.issue]))
        items.append(deviation.summary + (f" ({notes})" if notes else ""))
    if items:
        yield Heading("Known deviations", 2)
        yield Items(items)


def deviation_effects(report: Report) -> Iterator[list[str]]:
    """Yields, for each of the envelope's deviations, what happened to its scenarios in this run."""
    failing: dict[int, list[Harm]] = defaultdict(list)
    for result in report.results:
        for position in result.deviations if result.harm else ():
            failing[position].append(result.harm or Harm.UNKNOWN)
    for position, deviation in enumerate(report.envelope.known_deviations or ()):
        effects = []
        if failing[position]:
            effects.append(
                f"{counted(len(failing[position]), 'scenario')} failed, harm {Harm.worst(failing[position])}"
            )
        elif untested := sum(r.outcome is Outcome.NOT_TESTED and position in r.deviations for r in report.results):
            effects.append(f"{counted(untested, 'scenario')} not tested")
        elif deviation.capability:
            declared = deviation.capability in report.envelope.declaration.declared
            effects.append(f"concerns {deviation.capability}" if declared else f"{deviation.capability} is withheld")
        if report.facts and position < len(report.facts.deviations) and report.facts.deviations[position].dormant:
            effects.append(f"dormant in this suite: {', '.join(report.facts.deviations[position].dormant)}")
        yield effects


def cause_list(causes: Sequence[Cause], limit: int | None = None) -> Iterator[Line]:
    """Yields a line for each cause, with the number that `tck show --cause` takes."""
    yield from (_cause_line(number, cause) for number, cause in enumerate(causes[:limit], 1))
    if rest := causes[len(causes[:limit]) :]:
        new = sum(bool(cause.undeclared) for cause in rest)
        yield Line(f"… and {len(rest):,} more, {new:,} of them not known. The worst is {rest[0].harm}.", "quiet")


def _cause_line(number: int, cause: Cause) -> Line:
    known = len(cause.failures) - len(cause.undeclared)
    remark = "" if not known else f" ({known:,} known)" if cause.undeclared else " (known)"
    text = f"{cause.text}: {cause.harm}, {cause.level}, {counted(len(cause.failures), 'scenario')}{remark}"
    return Line(f"{number}. ✗ {text}", "bad") if cause.undeclared else Line(f"{number}. ! {text}", "doubt")


def causes_in_full(report: Report, causes: Sequence[Cause], repeat: RerunCommand | None = None) -> Iterator[Block]:
    """Yields each cause with its worst failure, and the ids of its other scenarios."""
    if causes:
        yield Heading("Causes, worst first", 2)
    for number, cause in enumerate(causes, 1):
        typical = {id(failure) for failure in cause.typical}
        shown = min(cause.undeclared or cause.failures, key=lambda failure: id(failure) not in typical)
        others = [failure for failure in cause.failures if failure is not shown]
        alike = [f"  {f.id} ({f.harm}, {f.failure_level})" for f in others if id(f) in typical]
        guessed = [f"  {f.id} ({f.harm}, {f.failure_level}): {symptom_of(f)}" for f in others if id(f) not in typical]
        lines = [explanation(report, shown, repeat), *[f"guess:    {cause.guess}"] * bool(cause.guess)]
        lines += [*["also:"] * bool(alike), *alike, *[f"{OTHER_SYMPTOMS}:"] * bool(guessed), *guessed]
        yield from (_cause_line(number, cause), Verbatim("\n".join(lines)))


def symptom_of(result: ScenarioResult) -> str:
    return shortened(" ".join(result.failure.text.split()), _MAX_SYMPTOM) if result.failure else result.status.name


def explanation(report: Report, failure: ScenarioResult, repeat: RerunCommand | None = None) -> str:
    scenario, step = failure.scenario, failure.decisive_step
    lines = [f"scenario: {scenario.id}"]
    if step and not failure.is_coarse:
        lines.append(f"step:     {f'{step.step.keyword} {step.step.text}' if step.step else step.hook}")
    lines.append(failure.message or failure.status.name)
    lines += (f"then:     {later.text}" for later in failure.failures[1:])
    meaning = HARM_MEANINGS.get(failure.harm or Harm.UNKNOWN)
    lines.append(f"harm:     {failure.harm}" + (f": the application {meaning}" if meaning else ""))
    if failure.outcome is Outcome.FAILED and (covers := report.covers(failure)):
        lines += (f"          {why}" for why in _why_not_excused(failure.failures, covers))
    if meaning := SITUATION_MEANINGS.get(failure.situation):
        lines.append(f"when:     {failure.situation}: {meaning}")
    lines.append(f"level:    {level_text(failure)}")
    if repeat:
        lines.append(f"repeat:   {repeat(scenario.id)}")
    return "\n".join(lines)


def level_text(failure: ScenarioResult) -> str:
    """Returns a failure's level, with the requirements that it contradicts, or else why it contradicts none."""
    scenario = failure.grounds
    cited = ", ".join(failure.contradicted or scenario.requirements)
    if failure.failure_level is not failure.level:
        return f"{failure.failure_level}: the scenario checks spec {cited}, which this failure leaves undecided"
    return f"{failure.level}" + f", spec {cited}" * bool(cited) + f": {scenario.quality}" * bool(scenario.quality)


def unexamined_note(report: Report) -> str | None:
    """Says what the passes about leaks could not see."""
    if not (passes := [kinds for result in report.results if (kinds := result.unexamined)]):
        return None
    unseen = shortened("; ".join(dict.fromkeys(kind for kinds in passes for kind in kinds)), _MAX_UNEXAMINED)
    return f"Not examined in {counted(len(passes), 'passed scenario')} on what is left running: {unseen}."


def surroundings_note(report: Report) -> str | None:
    """Says which surroundings the failures had, if there are any of both."""
    if not (report.facts and report.facts.surroundings and any(result.failures for result in report.results)):
        return None
    listed = shortened("; ".join(report.facts.surroundings.values()), _MAX_UNEXAMINED)
    return f"The provider ran with: {listed}. TCK_SURROUNDINGS=none shows whether a failure depends on that."


def driver_note(report: Report) -> str | None:
    """Says how many scenarios the driver could not ask, and which features they need."""
    if not (results := report.beyond(Limit.DRIVER)):
        return None
    needs = Counter(name for result in results for name in result.missing_features)
    listed = shortened(", ".join(f"{name} ({number:,})" for name, number in needs.most_common()), _MAX_UNEXAMINED)
    asked = sum(result.outcome.ran for result in report.results)
    return (
        f"{asked:,} of {counted(len(report.results), 'scenario')} were asked. Another {len(results):,} were not "
        f"tested, through no fault of the provider's, because its driver lacks features: {listed}."
    )


def _why_not_excused(failures: Sequence[Failure], covers: Sequence[Cover]) -> list[str]:
    def why(failure: Failure) -> str:
        if not (limits := [cover.harm for cover in covers if cover.has_symptom(failure.symptom.id)]):
            named = ", ".join(sorted({id for cover in covers for id in cover.symptoms}))
            return f"Its known deviation is for {named}, and this is {failure.symptom.id}."
        if failure.harm is Harm.CRASH:
            return 'Only a known deviation with harm="crash" excuses a hang or a crash.'
        return f"Its known deviation excuses no more than {Harm.worst(filter(None, limits))}."

    return list(dict.fromkeys(why(failure) for failure in failures if not are_known([failure], covers)))


def setup_notes(report: Report) -> Iterator[Block]:
    facts = report.facts
    if lack := driver_note(report):
        yield Line(lack, "doubt")
    yield from (Line(note, "quiet") for note in (surroundings_note(report), unexamined_note(report)) if note)
    if facts and facts.dormant:
        yield Line(f"Dormant, because this suite has no scenario for them: {', '.join(facts.dormant)}.", "quiet")
    for id, successor in facts.retired.items() if facts else ():
        yield Line(f"{id} is retired, so {successor} was selected in its place.", "quiet")
    if facts and facts.base_context_keys:
        unasked = sum(result.base_context_added for result in report.results)
        also = f", also to {counted(unasked, 'scenario')} that meant to ask without one" * bool(unasked)
        yield Line(f"A base context ({', '.join(facts.base_context_keys)}) was added{also}.", "quiet")


def totals(results: Iterable[ScenarioResult]) -> str:
    return ", ".join(counts_in_words(tally(results)))


def counts_in_words(counts: Counter[Outcome]) -> list[str]:
    """Returns the counts as phrases. Known deviations are counted as failures."""
    known = counts[Outcome.KNOWN_DEVIATION]
    failed = f"{counts[Outcome.FAILED] + known:,} failed" + (
        f" ({counted(known, Outcome.KNOWN_DEVIATION)})" if known else ""
    )
    others = (o for o in Outcome if counts[o] and o is not Outcome.PASSED and not o.is_failure)
    return [f"{counts[Outcome.PASSED]:,} passed", failed, *(count_of(outcome, counts[outcome]) for outcome in others)]


def count_of(outcome: Outcome, number: int) -> str:
    return f"{number:,} {word_for(outcome)}"


def word_for(state: State) -> str:
    return "failed as known" if state is Outcome.KNOWN_DEVIATION else str(state)


def offer_missing_flags(keys: Iterable[str], listed: Mapping[str, str]) -> Iterator[Block]:
    reasons = {**listed, **dict.fromkeys(keys, "the testbed does not serve it")}
    yield Line("If the testbed cannot serve them, give its backend this, and their scenarios count as not tested:")
    yield Verbatim(f"missing_flags={json.dumps(reasons, ensure_ascii=False)}")
