"""Finishes `tck run --discover` for one adoption: revises its declaration, and with `--write` saves the file."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from tck.conformance.discovery import NoDraft, Revision, revise
from tck.conformance.discovery_result import Draft, DraftDeviation, LeftOut, as_arguments
from tck.conformance.discovery_writing import edited, lost_comments, save, text_of
from tck.conformance.publishing import AdoptionRun
from tck.core.adoption import KnownDeviation
from tck.core.capabilities import CLIENT_ONLY
from tck.core.declaration import Declaration
from tck.core.errors import Exit, SetupError
from tck.core.redaction import Redactor
from tck.suite.declaration_file import parse_declaration
from tck.suite.ledger import retired
from tck.suite.loading import load_suite


@dataclass(frozen=True)
class Discovery:
    """What was found for one adoption. There is no `found` if its run did not finish."""

    run: AdoptionRun
    found: Revision | NoDraft | None = None
    changes: tuple[str, ...] = ()
    # The file's new text, and whether it had none before.
    text: str = ""
    is_new: bool = False
    written: bool = False

    def draft(self) -> Draft:
        run, found = self.run, self.found
        new = found.new if isinstance(found, Revision) else Declaration()
        is_sure = isinstance(found, Revision) and not found.is_unsteady
        left_out = {**new.absent, **new.withheld}
        if run.report and isinstance(found, Revision):
            left_out |= {tag: why for tag, why in run.report.inexpressible.items() if tag not in CLIENT_ONLY}
        return Draft(
            name=run.name,
            exit=Exit.UNUSABLE if run.error else Exit.HOLDS if is_sure else Exit.INCONCLUSIVE,
            error=str(run.error) if run.error else None,
            capabilities=list(new.capabilities),
            left_out=[LeftOut(capability=tag, reason=why) for tag, why in sorted(left_out.items())],
            deviations=list(map(DraftDeviation.of, new.deviations)),
            source=as_arguments(new) if isinstance(found, Revision) else None,
            file=run.planned.declaration_file if run.planned else None,
            changes=list(self.changes),
            written=self.written,
        )


def discover(run: AdoptionRun, *, write: bool) -> Discovery:
    try:
        return _redacted(_discover(run, write=write))
    except SetupError as error:  # The other adoptions' files are still written.
        return Discovery(replace(run, error=error))


def _discover(run: AdoptionRun, *, write: bool) -> Discovery:
    if run.report is None or run.planned is None:
        return Discovery(run)
    path = Path(name) if (name := run.planned.declaration_file) else None
    # The file is read again, since its author may have edited it during the run.
    before = text_of(path) if path else ""
    old = parse_declaration(before, path) if path else Declaration.from_json(run.planned.declaration)
    if old.withheld.keys() != Declaration.from_json(run.planned.declaration).withheld.keys():
        raise SetupError(f"What {path} declines was edited during the run, so it was left alone.", "Run this again.")
    if not path:  # Its capabilities may be `declarable()`, which claims nothing about this provider.
        old = replace(old, capabilities=())
    found = revise(old, run.report, run.absent, load_suite("full").scenarios, retired())
    if isinstance(found, NoDraft):
        return Discovery(run, found)
    if not path:
        from_nothing = Revision(Declaration(), found.new, (), found.new.deviations)
        return Discovery(run, found, tuple(found.changes_of_deviations()), edited("", from_nothing, "The draft"))
    text = edited(before, found, path)
    changes = (*found.changes(), *(f"Removed the comment {comment}" for comment in lost_comments(before, text)))
    if written := write and text != before:
        save(path, text)
    return Discovery(run, found, changes, text, not before.strip(), written)


def _redacted(discovery: Discovery) -> Discovery:
    """Removes secrets from the author's words, which are printed."""
    found, planned = discovery.found, discovery.run.planned
    if not (planned and isinstance(found, Revision)):
        return discovery
    redactor = Redactor(planned.secrets)
    clean = redactor.authors_text

    def deviation(one: KnownDeviation) -> KnownDeviation:
        return replace(one, summary=clean(one.summary), issue=one.issue and redactor.authors_uri(one.issue))

    declined, absent = ({tag: clean(why) for tag, why in one.items()} for one in (found.new.declined, found.new.absent))
    new = Declaration(found.new.capabilities, declined, absent, tuple(map(deviation, found.new.deviations)))
    found = replace(found, new=new, unseen=list(map(deviation, found.unseen)))
    text = "\n".join(map(clean, discovery.text.split("\n")))
    return replace(discovery, found=found, changes=tuple(map(clean, discovery.changes)), text=text)
