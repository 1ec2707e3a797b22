"""Numbers as spreadsheets write them. Where two readings are likely, neither is picked."""

from __future__ import annotations

import math
import re
from decimal import Decimal

from tck.core.values import show

_MAX_LENGTH = 100
_SPACES = str.maketrans(dict.fromkeys("\u00a0\u202f\u2009\u2019'", " ") | {"\u2212": "-"})
_PLAIN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,3})?", re.ASCII)
# Groups of three, or of two before the last three as in India; then decimals after the other mark.
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([ .,])((\d{3}\1)*|(\d{2}\1)+)\d{3}((?!\1)[.,]\d+)?", re.ASCII)


def whole_number(text: str, delimiter: str) -> int:
    """Raises ValueError. `delimiter` is the file's, which tells something of its locale."""
    decimal, grouped = _readings(text)
    if decimal is not None and grouped is not None and "." in text and delimiter == ",":
        raise _ambiguous(text, decimal, grouped)
    number = decimal if grouped is None else grouped
    if number is None or number != number.to_integral_value():
        raise ValueError(f"{show(text)} is not a whole number")
    if "e" in text.lower() and int(number.as_tuple().exponent) > 0:
        raise ValueError(f"{show(text)} may have been rounded by a spreadsheet: write all its digits")
    return int(number)


def real_number(text: str, delimiter: str) -> float:
    """Raises ValueError. `delimiter` is the file's, which tells something of its locale."""
    decimal, grouped = _readings(text)
    if decimal is not None and grouped is not None and ("," in text or delimiter == ";"):
        raise _ambiguous(text, decimal, grouped)
    number = grouped if decimal is None else decimal
    if number is None or not math.isfinite(number):
        raise ValueError(f"{show(text)} is not a number")
    return float(number)


def _readings(text: str) -> tuple[Decimal | None, Decimal | None]:
    """The number if its one mark is a decimal mark, and the number if its first mark groups thousands."""
    if len(text) > _MAX_LENGTH:
        return None, None
    text = text.translate(_SPACES)
    groups = _GROUPED.fullmatch(text)
    return (
        Decimal(text.replace(",", ".")) if _PLAIN.fullmatch(text) else None,
        Decimal(text.replace(groups[1], "").replace(",", ".")) if groups else None,
    )


def _ambiguous(text: str, decimal: Decimal, grouped: Decimal) -> ValueError:
    return ValueError(f"{show(text)} could be {grouped} or {decimal.normalize():f}: write {grouped} or {decimal}0")
