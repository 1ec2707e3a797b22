"""Makes problems inconclusive where a newer suite or tool may allow what this one rules out."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from packaging.version import InvalidVersion, Version

from tck.core.version import VERSION
from tck.report.envelope import Tck
from tck.report.problems import Code, Problem
from tck.report.report import Report
from tck.report.stream import OUR_TOOL
from tck.suite.ledger import DRAFT_MARK
from tck.suite.loading import OUR_SUITES
from tck.verification.envelope_file import EnvelopeFile

_OUR_REVISION = re.compile(rf"({'|'.join(OUR_SUITES)})-[0-9a-f]{{12}}")


def our_suite_of(revision: str) -> str | None:
    found = _OUR_REVISION.fullmatch(revision)
    return found[1] if found else None


def is_newer_tool(claim: Tck) -> bool:
    try:
        return claim.implementation == OUR_TOOL and Version(claim.version) > Version(VERSION)
    except (InvalidVersion, ValueError):  # The second is for a number too long for int().
        return False


def how_to_know_suite(claim: Tck) -> str:
    if not (suite := our_suite_of(claim.spec_revision)):
        return "Pass the suite's folder as --suite DIR, or try a newer provider-tck."
    export = f"`tck suite export {suite} --out DIR` with the provider-tck that wrote the report, and pass --suite DIR."
    if (claim.spec_release or "").endswith(DRAFT_MARK):
        return f"It is a draft, which no release will know. Run {export}"
    return f"{_how_to_upgrade(claim)} Or run {export}"


def _how_to_upgrade(claim: Tck) -> str:
    return f"Upgrade provider-tck to {Version(claim.version)}." if is_newer_tool(claim) else "Upgrade provider-tck."


def allowing_for_newer(
    problems: Sequence[Problem], file: EnvelopeFile, report: Report | None, *, is_newer: bool, is_recognised: bool
) -> list[Problem]:
    """Returns the revised problems.

    `is_newer` says that the suite or the tool may be newer, and `is_recognised` that the sources are a known suite's.
    """
    assert file.claim
    results = report.results if report else ()
    carried = {tag for result in results if not result.scenario.is_extension for tag in result.scenario.tags}

    def reconsidered() -> Iterator[Problem]:
        for problem in problems:
            tag = file.reserved.get(problem)
            if tag in carried and (is_newer or is_recognised):
                continue  # This suite has scenarios for the tag, so it is no longer reserved.
            is_declared_unused = report is not None and tag in report.envelope.declaration.declared
            yield (
                replace(problem, code=Code.NEWER_FORMAT)
                if is_newer and problem.may_be_newer and not is_declared_unused
                else problem
            )

    kept = list(reconsidered())
    if not any(problem.code is Code.NEWER_FORMAT for problem in kept):
        return kept
    # Only an upgrade helps, so --suite is not suggested. Each message is kept once, since it may be on every line.
    upgrade = f"It may be of a newer suite or tool. {_how_to_upgrade(file.claim)}"
    first: dict[object, Problem] = {}
    for position, problem in enumerate(kept):
        advised = replace(problem, hint=upgrade) if problem.code in (Code.NEWER_FORMAT, Code.UNKNOWN_SUITE) else problem
        first.setdefault(problem.message if problem.code is Code.NEWER_FORMAT else position, advised)
    return list(first.values())
