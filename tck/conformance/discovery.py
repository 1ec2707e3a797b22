"""Works out what an adoption should declare, from its declaration so far and a run that tried every capability."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from tck.conformance.discovery_deviations import Findings, drafted, revised, without_the_hint
from tck.conformance.discovery_rules import RULES, UNDISCOVERABLE, Shows, probes_of, simplest, with_dependants
from tck.core.adoption import KnownDeviation
from tck.core.capabilities import DECLARABLE, Need
from tck.core.declaration import Declaration
from tck.core.errors import Limit
from tck.core.failure import NOT_TESTED_BECAUSE
from tck.core.harm import Harm
from tck.report.report import Outcome, Report, ScenarioResult, evidence_of_run
from tck.suite.declaration import BEYOND_THE_DRIVER, OPT_IN_REASONS
from tck.suite.scenarios import Scenario, capabilities_of

# If this share of the mandatory scenarios gets no right value, evaluation is broken, and other failures mean nothing.
_BROKEN_SHARE = 0.9
_NOTHING_TO_RUN = "none of its scenarios can run here"
# A reason that is exactly one of these is not the author's, so a newer one may replace it.
_OUR_REASONS = frozenset(
    {
        _NOTHING_TO_RUN,
        BEYOND_THE_DRIVER,
        UNDISCOVERABLE,
        *OPT_IN_REASONS.values(),
        *(rule.reason for rule in RULES.values() if rule),
        *(f"the backend cannot {need.value}" for need in Need),
        *with_dependants(dict.fromkeys(DECLARABLE, _NOTHING_TO_RUN)).values(),
    }
)


@dataclass(frozen=True)
class NoDraft:
    """Why a run shows too little for a declaration, and the failures that are in the way."""

    why: str
    blocking: Sequence[ScenarioResult]


@dataclass(frozen=True)
class Revision:
    """A declaration before and after a discovery. `kept` has what became of each old deviation, or None if it went."""

    old: Declaration
    new: Declaration
    kept: Sequence[KnownDeviation | None]
    added: Sequence[KnownDeviation]
    # Intermittent deviations that did not show.
    unseen: Sequence[KnownDeviation] = ()
    is_unsteady: bool = False

    def changes(self) -> Iterator[str]:
        """Says what changed. Whatever the author may have written is quoted where it goes."""
        old, new = self.old, self.new
        for tag in sorted({*old.capabilities, *old.absent, *new.capabilities, *new.absent}):
            was = f" It was absent: {old.absent[tag]}" if tag in old.absent else ""
            if tag in new.capabilities and tag not in old.capabilities:
                yield f"Declared {tag}.{was}"
            elif tag in old.capabilities and tag not in new.capabilities:
                yield f"No longer declared: {tag}, because {({**new.absent, **new.withheld})[tag]}"
            elif tag in new.absent and new.absent[tag] != old.absent.get(tag):
                yield f"Absent: {tag}, because {new.absent[tag]}.{was}"
        yield from self.changes_of_deviations()
        yield from (f'Added the deviation "{deviation.summary}"' for deviation in self.added)

    def changes_of_deviations(self) -> Iterator[str]:
        for before, after in zip(self.old.deviations, self.kept, strict=True):
            if after is None:
                issue = f" ({before.issue})" if before.issue else ""
                yield f'Removed the deviation "{before.summary}"{issue}: no scenario fails that way any more.'
            elif after != before:
                yield f'In the deviation "{before.summary}": {"; ".join(_differences(before, after))}.'


def _differences(before: KnownDeviation, after: KnownDeviation) -> Iterator[str]:
    for what, old, new in (
        ("scenarios", before.scenarios, after.scenarios),
        ("symptoms", before.symptoms, after.symptoms),
    ):
        if gone := [item for item in old if item not in new]:
            yield f"removed from its {what} {', '.join(gone)}"
        if come := [item for item in new if item not in old]:
            yield f"added to its {what} {', '.join(come)}"
    if after.harm != before.harm:
        yield f"the harm is now {after.harm}, not {before.harm}"
    if after.intermittent != before.intermittent:
        yield "it is now intermittent"


def revise(
    old: Declaration,
    report: Report,
    absent: Mapping[str, str],
    full_suite: Sequence[Scenario] = (),
    retired: Mapping[str, str] | None = None,
) -> Revision | NoDraft:
    """Merges a discovery into the declaration. `absent` is what the probes showed.

    What the report's suite does not ask about is left as it is.
    """
    own = [result for result in report.results if not result.scenario.is_extension]
    mandatory = [result for result in own if not result.scenario.tags and result.outcome.ran]
    if len(failed := [result for result in mandatory if result.harm not in (None, Harm.SIGNAL)]) > _BROKEN_SHARE * len(
        mandatory
    ):
        return NoDraft("nearly every mandatory scenario fails.", failed)

    tags = {tag for result in own for tag in result.scenario.tags}
    missing = _missing_capabilities(old, report, own, absent)
    capabilities = (tags | set(old.capabilities)) - {*missing, *old.withheld}
    admitted = [r for r in report.results if capabilities.issuperset(capabilities_of(r.scenario, tags))]
    counted = [result for result in admitted if not result.scenario.is_extension]
    if not (evidence := evidence_of_run(counted)).is_enough:
        return NoDraft(evidence.sentence("had answers"), [result for result in counted if result.outcome.is_failure])

    ids, admitted_ids = {result.id for result in report.results}, {result.id for result in admitted}
    undeclared = [result.scenario for result in report.results if result.id not in admitted_ids]
    findings = Findings(admitted, undeclared, [one for one in full_suite if one.id not in ids], retired)
    kept = [revised(deviation, findings) for deviation in old.deviations]
    remaining = [deviation for deviation in kept if deviation]
    added = drafted(remaining, findings)
    reasons = {
        tag: why
        for tag, why in sorted(missing.items())
        if tag in old.capabilities or (tag in tags and tag not in report.inexpressible)
    }
    reasons |= {tag: why for tag, why in old.absent.items() if tag not in reasons or why not in _OUR_REASONS}
    reasons = {tag: why for tag, why in reasons.items() if tag not in capabilities and tag not in old.withheld}
    new = replace(old, capabilities=tuple(sorted(capabilities)), absent=reasons, deviations=(*remaining, *added))
    unseen = [
        deviation
        for deviation in remaining
        if deviation.intermittent and {r.outcome for r in findings.named_by(deviation.scenarios)} == {Outcome.PASSED}
    ]
    return Revision(old, new, kept, added, unseen, any(result.outcome is Outcome.UNSTEADY for result in admitted))


def _missing_capabilities(
    old: Declaration, report: Report, results: Sequence[ScenarioResult], absent: Mapping[str, str]
) -> dict[str, str]:
    """Returns the capabilities that cannot be declared, with the reasons."""
    untried = {**(report.facts.left_out if report.facts else {}), **report.inexpressible}
    missing = with_dependants({**absent, **untried, **old.withheld})
    for tag in sorted({tag for result in results for tag in result.scenario.tags} - missing.keys()):
        runnable = [r for r in results if tag in r.scenario.tags and missing.keys().isdisjoint(r.scenario.tags)]
        if why := _why_unwitnessed(tag, runnable, report):
            missing[tag] = why
        elif not runnable and tag not in old.capabilities:
            missing[tag] = _NOTHING_TO_RUN
    # What the backend cannot do stays the reason, whatever the provider comes to have.
    return with_dependants(missing) | {tag: why for tag, why in untried.items() if why in _OUR_REASONS}


def _why_unwitnessed(tag: str, results: Sequence[ScenarioResult], report: Report) -> str | None:
    """Says why none of the scenarios that decide a capability could be tested. None if that would hide a failure."""
    scenarios, rule = [result.scenario for result in results], RULES.get(tag)
    ids = {one.id for one in (probes_of(tag, rule, scenarios) if isinstance(rule, Shows) else simplest(scenarios))}
    own = [result for result in results if result.id in ids]
    if any(result.outcome.ran and result.outcome is not Outcome.PASSED for result in results):
        return None
    is_untested = all(report.is_unexpectedly_untested(r) or r.beyond in (Limit.SDK, Limit.BACKEND) for r in own)
    if not (own and is_untested):
        return None
    return f"it could not be tested: {without_the_hint(own[0].message).removeprefix(NOT_TESTED_BECAUSE).rstrip('.')}"
