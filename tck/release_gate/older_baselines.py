"""Reads what older baselines record only in their observation lines: the kind of response, the harm, and the answers.

This is the only module that reads those lines back.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from tck.core.answers import GENERAL_ERRORS
from tck.release_gate.lines import Response

_VALUE_OR_EVENT = re.compile(r" = |^\w+ event")
_ASKED = re.compile(r".*?(?= = | raised| returned)")
_COUNT = re.compile(r" \(\d+ times\)$")
_ERROR = re.compile(r" = .*, error ")
_NO_ANSWER = re.compile(
    rf" raised(, error \S+)?( \(\d+ times\))?$| = .*, (error ({'|'.join(GENERAL_ERRORS)})\b|reason ERROR(?!, error ))"
)


def response_in(lines: Sequence[str]) -> Response:
    """Returns the kind of response that a failure's lines show. A hang leaves no line, so it is never recognised."""
    if any(map(_NO_ANSWER.search, lines)):
        return "none"
    if any(map(_ERROR.search, lines)):
        return "error"
    return "wrong" if any(map(_VALUE_OR_EVENT.search, lines)) else "unknown"


def got_worse_without_harm(before: Sequence[str], after: Sequence[str], harm_after: str) -> bool | None:
    """Whether a failure got worse, if the baseline has its lines but not its harm. None if the lines do not show it."""
    if before == after or harm_after == "signal":
        return False
    if harm_after == "wrong-value" and _ends_with_an_error(before) and not _ends_with_an_error(after):
        return True
    return None


def has_another_answer(before: Sequence[str], after: Sequence[str]) -> bool:
    """Whether the first lines that differ are about the same evaluation or call, and differ in more than a count."""
    for old, new in zip(before, after, strict=False):
        if old != new:
            asked = [_ASKED.match(line) for line in (old, new)]
            is_same_question = all(asked) and len({found[0] for found in asked if found}) == 1
            return is_same_question and _COUNT.sub("", old) != _COUNT.sub("", new)
    return False


def _ends_with_an_error(lines: Sequence[str]) -> bool:
    return bool(lines and _ERROR.search(lines[-1]))
