"""Words a report's headline, as text and as JSON. A part is green only if all of it was asked, and nothing failed."""

from __future__ import annotations

from typing import Self

from pydantic import Field

from tck.core.harm import Harm
from tck.files.models import JsonModel
from tck.output.document import Line, Tone
from tck.report.assessment import Assessment, Standing
from tck.suite.situations import SITUATION_MEANINGS, Situation

_WORST_FIRST: tuple[Tone, ...] = ("bad", "doubt", "plain", "quiet", "good")


def headline(assessment: Assessment) -> Line:
    parts = headline_parts(assessment)
    tone = min((part.tone for part in parts), key=_WORST_FIRST.index)
    return Line(" · ".join(part.text for part in parts), "plain" if tone == "quiet" else tone)


def headline_parts(assessment: Assessment) -> list[Line]:
    """Returns a part for each situation, any `other_parts`, and one for the MUSTs."""
    situations = SITUATION_MEANINGS if assessment.has_situations else ()
    parts = [_part(situation.label, assessment.situations[situation]) for situation in situations]
    return [*parts, *other_parts(assessment), musts_phrase(assessment)]


def other_parts(assessment: Assessment) -> list[Line]:
    """Returns a part for scenarios of no known situation, for extensions and for the set-up, where they have news."""
    unknown, extensions = assessment.situations[Situation.UNKNOWN], assessment.extensions
    parts = []
    if unknown.failed or unknown.unsteady or (unknown.total and not assessment.has_situations):
        parts.append(_part(Situation.UNKNOWN.label, unknown))
    if extensions.failed or extensions.unsteady:
        parts.append(_part("extensions", extensions))
    limits = sorted(assessment.beyond.items())
    return parts + [Line(f"its {limit} cannot ask {count:,}", "plain") for limit, count in limits]


def _part(label: str, standing: Standing) -> Line:
    line = standing_phrase(standing)
    return Line(f"{label}: {line.text}", line.tone)


def standing_phrase(standing: Standing) -> Line:
    harm = harm_phrase(standing)
    is_partial = standing.asked and not standing.is_whole
    return Line(f"{harm.text} ({share_asked(standing)})", harm.tone) if is_partial else harm


def harm_phrase(standing: Standing) -> Line:
    if harm := standing.worst_harm:
        is_mild = harm in (Harm.RESOURCE, Harm.SIGNAL)
        return Line("failed, harm unknown" if harm is Harm.UNKNOWN else str(harm), "doubt" if is_mild else "bad")
    if standing.unsteady:
        return Line("unsteady", "doubt")
    return (
        Line("no failure", "good" if standing.is_whole else "plain") if standing.asked else Line("not asked", "quiet")
    )


def share_asked(standing: Standing) -> str:
    return f"{standing.asked:,} of {standing.total:,} asked"


def musts_phrase(assessment: Assessment) -> Line:
    musts, verdict = assessment.musts, musts_verdict(assessment)
    if not musts.total:
        return Line("MUSTs unknown", verdict.tone)
    asked = f"{musts.asked:,} of {musts.total:,} MUSTs asked"
    return Line(f"{asked}, {verdict.text}" if musts.asked else asked, verdict.tone)


def musts_verdict(assessment: Assessment) -> Line:
    musts = assessment.musts
    if not musts.total:
        return Line("unknown", "doubt")
    if assessment.broken:
        return Line(f"{assessment.broken:,} broken", "bad")
    if assessment.meets_every_must:
        return Line("none broken", "good" if musts.is_whole else "plain")
    undecided = musts.failed + musts.unsteady + musts.not_tested + assessment.unknown
    return Line(f"{undecided:,} inconclusive", "doubt") if undecided else Line("not asked", "quiet")


class StandingJson(JsonModel):
    """How the provider did in a group of scenarios."""

    worst_harm: Harm | None
    failed: int
    unsteady: int
    asked: int
    total: int = Field(description="All that the language can express. For our suites, those of today's full suite.")

    @classmethod
    def of(cls, standing: Standing) -> Self:
        return cls(**{name: getattr(standing, name) for name in cls.model_fields})


class AssessmentJson(JsonModel):
    meets_every_must: bool | None = Field(description="Of those that were asked. Null if that is inconclusive.")
    causes: int
    worst_harm: Harm | None
    # Stored outputs of earlier releases lack these.
    headline: str = ""
    situations: dict[Situation, StandingJson] = Field({}, description="Without extensions.")
    musts: StandingJson | None = Field(None, description="The scenarios whose level is `must`.")

    @classmethod
    def of(cls, assessment: Assessment) -> Self:
        return cls(
            meets_every_must=assessment.meets_every_must,
            causes=len(assessment.causes),
            worst_harm=assessment.causes[0].harm if assessment.causes else None,
            headline=headline(assessment).text,
            situations={situation: StandingJson.of(one) for situation, one in assessment.situations.items()},
            musts=StandingJson.of(assessment.musts),
        )
