"""Renders a document as text, in colour on a terminal."""

from __future__ import annotations

import io
import textwrap
from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from tck.output.document import Block, Document, Heading, Items, Line, Table, Tone, Verbatim, one_line, printable

_STYLES: dict[Tone, str] = {"plain": "", "good": "green", "bad": "red", "doubt": "yellow", "quiet": "dim"}
_UNLIMITED = 10_000  # Rich needs some width, also where no line is to be broken.
_COLUMN_GAP = 2


def to_text(document: Document, *, colour: bool = False, width: int | None = None, wrap: bool = False) -> str:
    """Renders a document, with tables fitted to `width`. Only `wrap` breaks other lines, which hinders copying."""
    console = Console(
        file=(output := io.StringIO()),
        width=width or _UNLIMITED,
        force_terminal=colour,
        force_jupyter=False,
        color_system="standard" if colour else None,
        highlight=False,
    )
    previous: Block | None = None
    for block in document:
        if previous is not None and _needs_gap(previous, block):
            output.write("\n")
        if isinstance(block, Table):
            console.print(_table(block, console.width))
        elif wrap:
            console.print(_hanging(block.items) if isinstance(block, Items) else _text(block))
        elif colour:
            console.print(_text(block), soft_wrap=True)
        else:
            output.write(_text(block).plain + "\n")
        previous = block
    return "".join(line.rstrip() + "\n" for line in output.getvalue().removesuffix("\n").split("\n"))


def _needs_gap(previous: Block, block: Block) -> bool:
    if isinstance(previous, Heading):
        return isinstance(block, Heading)
    return isinstance(block, (Heading, Table)) or (isinstance(block, Line) and not isinstance(previous, Line))


def _text(block: Heading | Line | Items | Verbatim) -> Text:
    match block:
        case Heading(text, level):
            return Text(one_line(text), "bold underline" if level == 1 else "bold")
        case Line(text, tone):
            return Text(one_line(text), _STYLES[tone])
        case Items(items):
            return Text("\n".join(f"  - {one_line(item)}" for item in items))
        case Verbatim(text):
            return Text(textwrap.indent(printable(text), "    "))


def _hanging(items: Sequence[str]) -> RichTable:
    grid = RichTable.grid()
    grid.add_column(width=4, no_wrap=True)
    grid.add_column(overflow="fold")
    for item in items:
        grid.add_row("  -", Text(one_line(item)))
    return grid


def _table(table: Table, width: int) -> RichTable:
    rich_table = RichTable(box=None, pad_edge=False, header_style="bold")
    rows = [[_text(cell if isinstance(cell, Line) else Line(str(cell))) for cell in row] for row in table.rows]
    header = [Text(one_line(title)) for title in table.header]
    widths = _column_widths([[cell.plain for cell in column] for column in zip(header, *rows, strict=True)], width)
    for position, title in enumerate(header):
        numeric = any(isinstance(row[position], int) for row in table.rows)
        rich_table.add_column(title, justify="right" if numeric else "left", overflow="fold", width=widths[position])
    for row in rows:
        rich_table.add_row(*row)
    return rich_table


def _column_widths(columns: Sequence[Sequence[str]], width: int) -> Sequence[int | None]:
    """Finds widths that break lines only between words, if there are any. Rich alone would split a tag."""
    wanted = [max(map(cell_len, column)) for column in columns]
    least = [max((cell_len(word) for cell in column for word in cell.split()), default=0) for column in columns]
    room = width - _COLUMN_GAP * (len(columns) - 1)
    if sum(wanted) <= room or sum(least) > room:
        return [None] * len(columns)
    share = (room - sum(least)) / (sum(wanted) - sum(least))
    return [low + int((high - low) * share) for low, high in zip(least, wanted, strict=True)]
