"""How the gates' verdicts look."""

from __future__ import annotations

from tck.judges.verdict import Verdict
from tck.render.document import Line, Tone


def tone_of(verdict: Verdict) -> Tone:
    return "good" if verdict is Verdict.PASS else "bad" if verdict is Verdict.BLOCK else "doubt"


def verdict_line(verdict: Verdict, text: str = "") -> Line:
    return Line(f"{verdict}: {text}" if text else verdict.value, tone_of(verdict))
