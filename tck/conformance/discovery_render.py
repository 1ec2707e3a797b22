"""Builds the text that `tck run --discover` prints."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tck.conformance.discovery import Draft
from tck.conformance.publishing import AdoptionRun
from tck.output.document import Block, Heading, Items, Line, Verbatim
from tck.report import summary
from tck.report.causes import causes_of

# Each takes about ten lines, and the draft should stay on the screen.
_MAX_UNSTEADY = 3


def discovery_document(found: Sequence[tuple[AdoptionRun, Draft]]) -> Iterator[Block]:
    for run, draft in found:
        if (report := run.report) is None:
            yield from (Heading(run.name), Line("The run did not finish.", "bad"))
            continue
        yield from summary.identity(report)
        if draft.source is None:
            yield from summary.causes_in_full(report, causes_of(draft.blocking))
            yield from summary.not_tested(report)
            yield Line(f"Inconclusive: {draft.why_none} Fix that first.", "doubt")
            continue
        if draft.left_out:
            yield from (Heading("Left out", 2), Items([f"{one.capability}: {one.reason}" for one in draft.left_out]))
            yield Line('If one of these is a bug and not a choice, say so: KnownDeviation("…", capability="@…").')
        yield from summary.not_tested(report)
        yield from summary.unsteady(report, _MAX_UNSTEADY)
        yield from (Heading(f"Paste this into {run.target}", 2), Verbatim(draft.source))
        if draft.deviations:
            yield Line("Each deviation is a failure. Fix what you can, and put the others in your own words.")
        if report.facts:
            seconds = report.facts.timeouts["event"]
            yield Line(f"The first change was given {seconds:g} s. If yours takes longer, set timeouts=.", "quiet")
