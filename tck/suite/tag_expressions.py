"""Tag expressions, such as `@object and not @events`."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable, Set
from typing import Any

import cucumber_tag_expressions
from cucumber_tag_expressions.model import And, Not, Or

from tck.core.errors import SetupError, suggest


def parse_tag_expression(text: str, known: Set[str], place: str) -> Callable[[Iterable[str]], bool]:
    """The library compares literally, so a misspelt tag would quietly match nothing."""
    try:
        expression = cucumber_tag_expressions.parse(text)
    except (cucumber_tag_expressions.TagExpressionError, RecursionError) as error:
        raise SetupError(f"{place}: {text!r} is not a tag expression.", detail=str(error)) from None
    for word in re.findall(r"[^\s()]+", text):
        if word not in ("and", "or", "not") and word not in known:
            raise SetupError(f"{place}: {word} is not a known tag.{suggest(word, known)}")
    holds = functools.cache(functools.partial(_holds, expression))
    return lambda tags: holds(frozenset(tags))


def _holds(expression: Any, tags: frozenset[str]) -> bool:
    """The library's own `evaluate` recurses once for each term, so a long expression would overflow the stack."""
    nodes = [expression]
    for node in nodes:
        nodes.extend(node.terms if isinstance(node, (And, Or)) else [node.term] if isinstance(node, Not) else [])
    truth: dict[int, bool] = {}
    for node in reversed(nodes):
        if isinstance(node, (And, Or)):
            truth[id(node)] = (all if isinstance(node, And) else any)(truth[id(term)] for term in node.terms)
        else:
            truth[id(node)] = not truth[id(node.term)] if isinstance(node, Not) else bool(node.evaluate(tags))
    return truth[id(expression)]
