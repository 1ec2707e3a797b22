"""Builds the text that `tck run --discover` prints."""

from __future__ import annotations

from collections.abc import Iterator

from tck.conformance.discovering import Discovery
from tck.conformance.discovery import NoDraft, Revision
from tck.conformance.discovery_result import as_arguments
from tck.output.document import Block, Heading, Items, Line, Verbatim
from tck.report import summary
from tck.report.causes import causes_of

# Each takes about ten lines, and the draft should stay on the screen.
_MAX_UNSTEADY = 3
# What discovery cannot see.
_CAVEATS = {"@lifecycle": "initialisation reaches a backend", "@tracking": "track() delivers events"}


def discovery_document(discovery: Discovery, *, verbose: bool) -> Iterator[Block]:
    run, found = discovery.run, discovery.found
    if run.report is None or found is None:
        cause = f" {run.error}" if run.report else ""  # An error during the run has been printed.
        yield from (Heading(run.name), Line(f"Discovery did not finish.{cause}", "bad"))
        return
    yield from summary.identity(run.report)
    if isinstance(found, NoDraft):
        yield from summary.causes_in_full(run.report, causes_of(found.blocking))
        yield from summary.not_tested(run.report)
        yield Line(f"Inconclusive: {found.why} Fix that first.", "doubt")
        return
    if note := summary.driver_note(run.report):
        yield Line(note, "doubt")
    yield from summary.unsteady(run.report, None if verbose else _MAX_UNSTEADY)
    if file := run.planned and run.planned.declaration_file:
        yield from _for_a_file(discovery, file)
    else:
        yield from _for_arguments(discovery, found, verbose=verbose)
    yield from _notes(found)


def _for_a_file(discovery: Discovery, file: str) -> Iterator[Block]:
    if discovery.is_new:
        yield from (Heading(file, 2), Verbatim(discovery.text.rstrip()))
    elif discovery.changes:
        yield from (Heading(f"Changes to {file}", 2), Items(discovery.changes))
    if discovery.written:
        yield Line(f"Wrote {file}.", "good")
    elif discovery.changes or discovery.is_new:
        yield Line(f"Nothing was written. Add --write to save this in {file}.", "doubt")
    else:
        yield Line(f"{file} is up to date.", "good")


def _for_arguments(discovery: Discovery, found: Revision, *, verbose: bool) -> Iterator[Block]:
    run = discovery.run
    if found.new.absent:
        yield from (Heading("Absent", 2), Items([f"{tag}: {why}" for tag, why in found.new.absent.items()]))
    if discovery.changes:
        yield from (Heading("Changes to your deviations", 2), Items(discovery.changes))
    yield from (Heading(f"Paste this into {run.target}", 2), Verbatim(as_arguments(found.new)))
    if verbose:
        yield from (Heading(f"Or save this as {run.name}.toml", 2), Verbatim(discovery.text.rstrip()))
    how = "" if verbose else " To keep your own words, first save the file that -v prints."
    yield Line(f'With declaration="{run.name}.toml" in place of both arguments, --write keeps them up to date.{how}')


def _notes(found: Revision) -> Iterator[Line]:
    if found.added:
        yield Line("Each new deviation is a failure. Fix what you can, and put the others in your own words.")
    for tag, condition in _CAVEATS.items():
        if tag in found.new.capabilities and tag not in found.old.capabilities:
            yield Line(f"Keep {tag} only if {condition}.", "quiet")
    if withheld := found.new.withheld:
        yield Line(f"Not tried, because you leave them out: {' '.join(sorted(withheld))}.", "quiet")
    for deviation in found.unseen:
        yield Line(f'The intermittent deviation "{deviation.summary}" did not show. Remove it if it is fixed.', "quiet")
