"""How the gates' verdicts look."""

from __future__ import annotations

from tck.core.evidence import Verdict
from tck.render.document import EXIT_TONES, Line


def verdict_line(verdict: Verdict, text: str = "") -> Line:
    return Line(f"{verdict}: {text}" if text else verdict.value, EXIT_TONES[verdict.exit_code])
