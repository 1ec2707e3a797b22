"""Reads and writes one JSON value per line. It is the only module that uses ndjson, which is under the GPL."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TextIO

import ndjson

from tck.core.errors import SetupError
from tck.files.documents import MAX_DEPTH, is_too_deep, refuse_constant, unique_members, without_python_advice

_MAX_MALFORMED = 1000  # With more, the file is in another format, and listing them helps nobody.
_TOO_DEEP = f"nested more deeply than the limit of {MAX_DEPTH} levels"


class LineWriter:
    def __init__(self, file: TextIO) -> None:
        # ASCII only: no reader can then split a line at U+2028, and a lone surrogate cannot break the encoding.
        self.write = ndjson.writer(file, allow_nan=False, separators=(",", ":"), check_circular=False).writerow


class _StrictDecoder(json.JSONDecoder):
    """Refuses duplicate keys, NaN and deep nesting."""

    def __init__(self) -> None:
        super().__init__(object_pairs_hook=unique_members, parse_constant=refuse_constant)

    def decode(self, s: str, *_: Any) -> Any:
        value = super().decode(s)
        if len(s) > 2 * MAX_DEPTH and s.count("{") + s.count("[") > MAX_DEPTH and is_too_deep(value):
            raise RecursionError
        return value


# ndjson asks for a new decoder at every line.
_decoder = functools.cache(_StrictDecoder)


def parse_line(text: str) -> Any:
    """Parses one line as `read_lines` would, or raises ValueError."""
    try:
        return _decoder().decode(text)
    except json.JSONDecodeError as error:
        raise ValueError(_why_malformed(error)) from None
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None


def read_lines(
    lines: Iterable[str], name: object, on_malformed: Callable[[int, str], None] | None = None
) -> Iterator[tuple[int, Any]]:
    """Yields each value with its line number, and skips blank lines.

    With `on_malformed`, a line that is not JSON is reported to it and reading continues. A file that starts with
    such a line, has too many of them or was truncated still raises SetupError.
    """
    number, line = 0, ""

    def counted() -> Iterator[str]:
        nonlocal number, line
        for line in lines:
            number += 1
            yield line

    reader = ndjson.reader(counted(), cls=_decoder)
    has_value, malformed = False, 0
    cut_short: SetupError | None = None
    while True:
        try:
            for value in reader:
                has_value, cut_short = True, None
                yield number, value
            break
        except json.JSONDecodeError as error:
            malformed += 1
            message = f"{name}:{number}: {_why_malformed(error)}."
            if on_malformed is None or not has_value or malformed > _MAX_MALFORMED:
                raise SetupError(message) from None
            on_malformed(number, _why_malformed(error))
            is_cut = _ends_early(error) or not (line.endswith("\n") or line.rstrip().endswith("}"))
            cut_short = SetupError(message, "The file was cut short. Get a whole copy.") if is_cut else None
        except ValueError as error:
            raise SetupError(f"{name}:{number}: {without_python_advice(error)}.") from None
        except RecursionError:
            raise SetupError(f"{name}:{number}: {_TOO_DEEP}.") from None
    if cut_short:
        raise cut_short


def _ends_early(error: json.JSONDecodeError) -> bool:
    return error.pos >= len(error.doc) or error.msg.startswith("Unterminated")


def _why_malformed(error: json.JSONDecodeError) -> str:
    cause = "the line ends too early" if _ends_early(error) else f"{error.msg.lower()} at column {error.colno}"
    return f"this is not one JSON value: {cause}"
