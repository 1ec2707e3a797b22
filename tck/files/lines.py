"""One JSON value to a line. The only module that uses ndjson, which is under the GPL."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

import ndjson

from tck.files.documents import MAX_DEPTH, is_too_deep, refuse_constant, unique_members
from tck.model.errors import SetupError


class LineWriter:
    def __init__(self, file: TextIO) -> None:
        # ASCII only: no reader can then split a line at U+2028, and a lone surrogate cannot break the encoding.
        self.write = ndjson.writer(file, allow_nan=False, separators=(",", ":")).writerow


def read_lines(lines: Iterable[str], name: object) -> Iterator[tuple[int, Any]]:
    """Each value with its line number. Blank lines are passed over."""
    number, line = 0, ""

    def counted() -> Iterator[str]:
        nonlocal number, line
        for line in lines:
            number += 1
            yield line

    try:
        for value in ndjson.reader(counted(), object_pairs_hook=unique_members, parse_constant=refuse_constant):
            if len(line) > 2 * MAX_DEPTH and line.count("{") + line.count("[") > MAX_DEPTH and is_too_deep(value):
                raise RecursionError
            yield number, value
    except json.JSONDecodeError as error:
        cut_short = error.pos >= len(error.doc) or error.msg.startswith("Unterminated")
        cause = "the line ends too early" if cut_short else f"{error.msg.lower()} at column {error.colno}"
        raise SetupError(f"{name}:{number}: this is not one JSON value: {cause}.") from None
    except ValueError as error:
        raise SetupError(f"{name}:{number}: {error}.") from None
    except RecursionError:
        raise SetupError(f"{name}:{number}: nested more deeply than the limit of {MAX_DEPTH} levels.") from None
