"""Tag expressions, such as `@object and not @events`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Set

import cucumber_tag_expressions

from tck.model.errors import SetupError, suggest


def parse_tag_expression(text: str, known: Set[str], place: str) -> Callable[[Iterable[str]], bool]:
    """The library compares literally, so a misspelt tag would quietly match nothing."""
    try:
        expression = cucumber_tag_expressions.parse(text)
    except (cucumber_tag_expressions.TagExpressionError, RecursionError) as error:
        raise SetupError(f"{place}: {text!r} is not a tag expression.", detail=str(error)) from None
    for word in re.findall(r"[^\s()]+", text):
        if word not in ("and", "or", "not") and word not in known:
            raise SetupError(f"{place}: {word} is not a known tag.{suggest(word, known)}")
    return lambda tags: bool(expression.evaluate(list(tags)))
