"""Does a testbed keep the control API's promises, and does it serve the canonical flags?"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from tck.core.errors import Exit
from tck.core.flags import FlagSet
from tck.judges.backend_check.findings import Finding, Verdict
from tck.judges.backend_check.flags import judge_flags
from tck.judges.backend_check.promises import judge_promises
from tck.model.backend_evidence import Evidence


@dataclass(frozen=True)
class BackendVerdict:
    """`promises` is empty for a backend that has no control API."""

    name: str
    promises: tuple[Finding, ...]
    flags: tuple[Finding, ...]
    not_found: tuple[str, ...]
    missing_flags: Mapping[str, str]

    @property
    def exit_code(self) -> Exit:
        verdicts = {finding.verdict for finding in (*self.promises, *self.flags)}
        if Verdict.BROKEN in verdicts:
            return Exit.PROBLEM
        return Exit.CANNOT_TELL if Verdict.UNCLEAR in verdicts else Exit.HOLDS


def judge_backend(
    name: str, evidence: Evidence, canonical: FlagSet, declared: Collection[str], missing_flags: Mapping[str, str]
) -> BackendVerdict:
    flags, not_found = judge_flags(evidence, canonical, declared, missing_flags)
    return BackendVerdict(name, judge_promises(evidence), flags, not_found, missing_flags)
