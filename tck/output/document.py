"""The blocks that make up a command's output. `terminal` and `markdown` render them.

Text in these blocks may be untrusted. The renderers escape it, so callers do not have to.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from tck.core.errors import Exit
from tck.core.redaction import shortened as shortened
from tck.core.status import CheckStatus

Tone = Literal["plain", "good", "bad", "doubt", "quiet"]
EXIT_TONES: dict[Exit, Tone] = {
    Exit.HOLDS: "good",
    Exit.PROBLEM: "bad",
    Exit.UNUSABLE: "bad",
    Exit.INCONCLUSIVE: "doubt",
}

# Control characters, lone surrogates, and the marks that reorder or break a line.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
# GitHub's runner trims white space, and may ignore zero-width characters.
_COMMAND_START = re.compile(r"((?:\A|(?<=[\r\n]))(?:[^\S\r\n]|[\xad\u200b-\u200f\u2060\ufeff])*:)(?=:)")


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 1


@dataclass(frozen=True)
class Line:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Items:
    items: Sequence[str]


@dataclass(frozen=True)
class Verbatim:
    """Lines that keep their layout: a failure, a command, something to paste."""

    text: str


@dataclass(frozen=True)
class Table:
    """A table. Numbers are aligned to the right, and a Line keeps its tone."""

    header: Sequence[str]
    rows: Sequence[Sequence[str | int | Line]]


Block = Heading | Line | Items | Verbatim | Table
Document = Sequence[Block]


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n").replace("\t", " ")


def inert(text: str, *, rewrapped: bool = False) -> str:
    """Escapes GitHub's workflow commands. If the text will be `rewrapped`, any word may start a line."""
    text = re.sub(":(?=:)", r":\\", text) if rewrapped else _COMMAND_START.sub(r"\1\\", text)
    return text.replace("##[", "##\\[")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def status_line(status: CheckStatus) -> Line:
    return Line(str(status), "quiet" if status is CheckStatus.NOT_APPLICABLE else EXIT_TONES[status.exit_code])


def status_totals(statuses: Iterable[CheckStatus]) -> str:
    counts = Counter(statuses)
    return ", ".join(f"{counts[s]} {'hold' if s is CheckStatus.HOLDS else s}" for s in CheckStatus if counts[s])


def release_line(status: CheckStatus, text: str = "") -> Line:
    """Says whether a release may go ahead, for `tck gate` and `tck parity`."""
    word = {CheckStatus.HOLDS: "PASS", CheckStatus.BROKEN: "BLOCK"}.get(status, "INCONCLUSIVE")
    return Line(f"{word}: {text}" if text else word, status_line(status).tone)
