"""Renders a document as GitHub's Markdown."""

from __future__ import annotations

import re
from collections.abc import Iterable

from tck.output.document import Block, Document, Heading, Items, Line, Table, Verbatim, one_line, printable

_SYNTAX = re.compile(
    r"[\\`*\[\]<>|~&$#!]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|^[-+=]|(?<=\d)[.)](?= |$)"
    # GitHub finds bare links before it reads escapes, so a link that we did not mark could swallow a backslash.
    r"|:(?=//)|(?<=www)\.",
    re.IGNORECASE,
)
_LINK = r"\bhttps?://[A-Za-z0-9][\w./:%?=&#+~@,-]*(?<![.:?,])"
# GitHub makes mentions and mail links of these even when they are escaped, but not inside code.
_MENTION = r"@[\w.@/-]*[\w/-]"
_MARKED = re.compile(f"({_LINK}|{_MENTION})", re.ASCII)


def to_markdown(document: Document) -> str:
    return "\n\n".join(map(_block, document)) + "\n"


def _block(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"{'#' * (level + 1)} {_escaped(text)}"
        case Line(text, tone):
            return f"**{_escaped(text)}**" if tone == "bad" and text.strip() else _escaped(text)
        case Items(items):
            return "\n".join(f"- {_escaped(item)}" for item in items)
        case Verbatim(text):
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            return f"{fence}text\n{printable(text)}\n{fence}"
        case Table(header, rows):
            rule = ("--:" if any(isinstance(row[n], int) for row in rows) else "---" for n in range(len(header)))
            cells = ([cell.text if isinstance(cell, Line) else str(cell) for cell in row] for row in rows)
            return "\n".join([_row(map(_escaped, header)), _row(rule), *(_row(map(_escaped, row)) for row in cells)])


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _escaped(text: str) -> str:
    pieces = _MARKED.split(one_line(text).strip())
    return "".join(_marked(piece) if n % 2 else _SYNTAX.sub(_literal, piece) for n, piece in enumerate(pieces))


def _marked(piece: str) -> str:
    return f"`{piece}`" if piece.startswith("@") else f"<{piece}>"


def _literal(found: re.Match[str]) -> str:
    # An escaped backtick would still lengthen the fence of a code span beside it.
    return "&#96;" if found[0] == "`" else f"\\{found[0]}"
