"""Edits a declaration file for `--write`, and keeps its comments and layout."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import AoT, Array, Comment, Null, Table, Whitespace

from tck.conformance.discovery import Revision
from tck.core.adoption import KnownDeviation
from tck.core.declaration import Declaration
from tck.core.errors import SetupError
from tck.files.outputs import write_whole
from tck.files.text import read_bytes, read_text
from tck.suite.declaration_file import parse_declaration

_NEW_FILE = """\
# `tck run --discover --write` updates this file. It keeps your comments, summaries, reasons and issue links.
version = 1

capabilities = []

# What you choose not to declare, as in "@variants" = "the reason". Discovery does not try these.
[declined]

# What discovery did not find, or could not test. It tries these again each time.
[absent]
"""
_MEMBERS = ("summary", "issue", "capability", "harm", "symptoms", "intermittent", "scenarios")
# A longer list gets a line for each item.
_MAX_INLINE = 100


def text_of(path: Path) -> str:
    return read_text(path) if os.path.lexists(path) else ""


def save(path: Path, text: str) -> None:
    """Replaces the file atomically, with the line ends that it has."""
    has_crlf = path.is_file() and b"\r\n" in read_bytes(path)
    write_whole(path, text.replace("\n", "\r\n") if has_crlf else text)


def edited(text: str, revision: Revision, name: object) -> str:
    """Returns the text, which holds `revision.old`, with `revision.new` in it. It is the same if nothing changed."""
    if text.strip() and not any(revision.changes()):
        return text
    document = tomlkit.parse(f"{text.removesuffix(chr(10))}\n" if text.strip() else _NEW_FILE)
    headings = _take_headings(document)
    new = revision.new
    if new.capabilities:
        document.setdefault("capabilities", tomlkit.array())
    _edit_list(document.get("capabilities", tomlkit.array()), new.capabilities)
    if new.absent:
        document.setdefault("absent", tomlkit.table())
    _edit_reasons(document.get("absent", {}), new.absent)
    entries = document.get("deviation", [])
    for index, deviation in reversed(list(enumerate(revision.kept))):
        if deviation is None:
            del entries[index]
        elif deviation != revision.old.deviations[index]:
            _edit_deviation(entries[index], deviation)
    for table, heading in headings:
        table.trivia.indent = heading + table.trivia.indent
    if isinstance(entries, Array):  # They are written as inline tables.
        entries.extend(_edit_deviation(tomlkit.inline_table(), deviation) for deviation in revision.added)
        result = document.as_string()
    else:
        tables = (tomlkit.dumps(_edit_deviation(tomlkit.document(), deviation)) for deviation in revision.added)
        result = "\n\n[[deviation]]\n".join(part.rstrip("\n") for part in (document.as_string(), *tables)) + "\n"
    written = parse_declaration(result, name)
    if _meaning(written) != _meaning(new):
        raise SetupError(f"{name} is laid out in a way that --write cannot edit, so it was left alone.")
    return result


def _meaning(declaration: Declaration) -> object:
    """Returns what a file says, whatever the order of its lists."""
    deviations = [
        replace(d, scenarios=sorted(d.scenarios), symptoms=sorted(d.symptoms)) for d in declaration.deviations
    ]
    return set(declaration.capabilities), declaration.absent, deviations


def lost_comments(before: str, after: str) -> list[str]:
    """Returns the comments that the first text has and the second lacks."""
    return list((Counter(_comments(before)) - Counter(_comments(after))).elements())


def _comments(text: str) -> Iterator[str]:
    strings = r'"""(?:[^\\]|\\.)*?"{3,5}|\'\'\'.*?\'{3,5}|"(?:[^"\\]|\\.)*"|\'[^\']*\''
    return (found[1].strip() for found in re.finditer(rf"{strings}|(#[^\n]*)", text, re.DOTALL) if found[1])


def _take_headings(document: tomlkit.TOMLDocument) -> list[tuple[Table, str]]:
    """Takes out the comments and blank lines right above each table's header, and returns them with their tables.

    tomlkit counts them as the end of what comes before. They would go with that, and stay when their own table goes.
    """
    headings = []
    first = next((n for n, (_, item) in enumerate(document.body) if isinstance(item, (AoT, Table))), 0)
    body, end = document.body, first
    for table in [table for _, item in document.body if isinstance(item, (AoT, Table)) for table in _tables(item)]:
        heading = ""
        for kind in (Comment, Whitespace):
            while end and isinstance(body[end - 1][1], kind):
                end -= 1
                heading, body[end] = body[end][1].as_string() + heading, (None, Null())
        headings.append((table, heading))
        body, end = table.value.body, len(table.value.body)
    return headings


def _tables(item: AoT | Table) -> list[Table]:
    return item.body if isinstance(item, AoT) else [item]


def _edit_reasons(table: Any, reasons: Mapping[str, str]) -> None:
    for tag in [tag for tag in table if tag not in reasons]:
        del table[tag]
    for tag, reason in reasons.items():
        if table.get(tag) != reason:
            table[tag] = reason


def _edit_deviation(table: Any, deviation: KnownDeviation) -> Any:
    for name in _MEMBERS:
        value = getattr(deviation, name)
        if value and isinstance(value, tuple):
            table.setdefault(name, tomlkit.array())
            _edit_list(table[name], value)
        elif value and table.get(name) != value:
            is_plainer = isinstance(value, str) and '"' in value and "'" not in value and value.isprintable()
            table[name] = tomlkit.string(value, literal=True) if is_plainer else value
    return table


def _edit_list(array: Array, items: Sequence[str]) -> None:
    """Removes and appends items, so that the others keep their order and their comments."""
    is_one_line = "\n" not in array.as_string()
    for index in reversed(range(len(array))):
        if array[index] not in items or array[index] in array[:index]:
            del array[index]
    come = [item for item in items if item not in array]
    array.extend(come)
    if come and is_one_line and len(array.as_string()) > _MAX_INLINE:
        array.multiline(True)
