"""Writes and reads the Gherkin tables of generated steps. Their cells hold JSON."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from tck.core.flags import Flag, Rule
from tck.core.observations import Context, Request
from tck.core.values import FLAG_TYPES, same
from tck.suite.definitions import MANNERS

Row = Mapping[str, str]

# "value" also checks an answer's form, such as flat metadata. In a `Question` that is a check of its own, "form".
CHECKS = ("value", "value only", "integers", "refusal", "code", "variant", "reason", "metadata", "arguments")
# The features that a driver needs for these checks to see anything.
DRIVER_FEATURES = {"arguments": "altered", "integers": "tagged"}
# In a key or a context, it stands for the number of the round.
ROUND = "{round}"
EDITS = "edits the answer"
_MANNER_NAMES = {how: name for name, how in MANNERS.items()}


class InnerRule(Rule):
    """Looks into an attribute. `attribute` is a path such as "teams.*.name", in which * is any item of a list."""

    operator = "inside"

    def found_in(self, attributes: Mapping[str, Any]) -> list[Any]:
        found: list[Any] = [attributes]
        for name in self.attribute.split("."):
            items = [item for one in found if isinstance(one, list) and name == "*" for item in one]
            found = items + [one[name] for one in found if isinstance(one, dict) and name in one]
        return found

    def matches(self, attributes: Mapping[str, Any]) -> bool:
        return any(same(one, self.value) for one in self.found_in(attributes))

    def condition(self) -> Any:
        """Returns it as JSONLogic. The "and" keeps a reader from taking the path for an attribute's name."""
        outer, star, inner = self.attribute.partition(".*")
        equal = {"===": [{"var": inner.lstrip(".") if star else outer}, self.value]}
        return {"some": [{"var": outer}, equal]} if star else {"and": [equal, True]}


@dataclass(frozen=True)
class Question:
    """A request, and the checks to make on its answer.

    `meanwhile` are the values that are allowed while the provider catches up. None stands for an error.
    """

    request: Request
    checks: Sequence[str] = ()
    meanwhile: Sequence[Any] = ()


def to_cell(value: Any) -> str:
    """Writes a value as ASCII JSON, so that similar-looking characters can be told apart."""
    return _ENCODER.encode(value)


def from_cell(text: str, kind: type | tuple[type, ...] = object) -> Any:
    """Reads a cell. Raises ValueError unless it is JSON of that kind."""
    try:
        value = _DECODER.decode(text)
    except (ValueError, TypeError):
        raise ValueError(f"{text[:60]!r} is not JSON") from None
    if not isinstance(value, kind):
        raise ValueError(f"{text[:60]} does not fit its column")
    return value


_ENCODER = json.JSONEncoder(default=lambda moment: {"$datetime": moment.isoformat()})
_DECODER = json.JSONDecoder(
    object_hook=lambda found: datetime.fromisoformat(found["$datetime"]) if "$datetime" in found else found
)


def flag_row(key: str, flag: Flag | None) -> Row:
    """Writes a flag as a row. A row with only a key deletes the flag."""
    if flag is None:
        return {"key": to_cell(key)}
    rules = [[rule.attribute, rule.value, rule.variant] for rule in flag.rules]
    is_inner = any(isinstance(rule, InnerRule) for rule in flag.rules)
    return {
        "key": to_cell(key),
        "variants": to_cell(flag.variants),
        "serves": to_cell(flag.default_variant),
        "inner rules" if is_inner else "rules": to_cell(rules) if rules else "",
        "metadata": to_cell(flag.metadata) if flag.metadata else "",
        "state": "" if flag.enabled else "disabled",
    }


def read_flag(row: Row) -> tuple[str, Flag | None]:
    _refuse_other_columns(row, "key", "variants", "serves", "rules", "inner rules", "metadata", "state")
    key, rules = from_cell(row["key"], str), from_cell(row.get("rules") or row.get("inner rules") or "[]", list)
    if not row.get("variants"):
        return key, None
    if not all(isinstance(rule, list) and len(rule) == 3 and isinstance(rule[2], str) for rule in rules):
        raise ValueError("a rule is a list of attribute, value and variant")
    if row.get("rules") and row.get("inner rules"):
        raise ValueError("a flag has either rules or inner rules")
    inner = [InnerRule(*rule) for rule in rules] if row.get("inner rules") else []
    return key, Flag(
        key,
        variants=from_cell(row["variants"], dict),
        default_variant=from_cell(row.get("serves", ""), str),
        enabled=_one_of(row.get("state") or "enabled", ("enabled", "disabled")) == "enabled",
        metadata=from_cell(row.get("metadata") or "{}", dict),
        rules=inner or [Rule(*rule) for rule in rules],
        targeting={"if": [*(part for r in inner for part in (r.condition(), r.variant)), None]} if inner else None,
    )


def context_cells(context: Context | None) -> Row:
    """Writes a context as two cells. Both are empty if there is no context."""
    key = context and context.targeting_key
    has_attributes = context is not None and (context.attributes or key is None)
    return {
        "targeting key": "" if key is None else to_cell(key),
        "attributes": to_cell(context.attributes) if context and has_attributes else "",
    }


def read_context(row: Row) -> Context | None:
    key, attributes = row.get("targeting key"), row.get("attributes")
    if not key and not attributes:
        return None
    return Context(from_cell(key, str) if key else None, from_cell(attributes or "{}", dict))


def question_row(question: Question) -> Row:
    request = question.request
    checks = ["value only" if c == "value" and "form" not in question.checks else c for c in question.checks]
    return {
        "key": to_cell(request.flag),
        "type": request.type.capitalize(),
        "default": to_cell(request.default),
        **context_cells(request.context),
        "asked": _MANNER_NAMES[request.via, request.style],
        "caller": EDITS if request.tamper else "",
        "checks": ", ".join(check for check in checks if check != "form") or "none",
        "meanwhile": to_cell(question.meanwhile) if question.meanwhile else "",
    }


def read_question(row: Row) -> Question:
    columns = ("key", "type", "default", "targeting key", "attributes", "asked", "caller", "checks", "meanwhile")
    _refuse_other_columns(row, *columns)
    via, style = MANNERS[_one_of(row.get("asked") or "with details", tuple(MANNERS))]
    request = Request(
        from_cell(row["key"], str),
        _one_of(row["type"].lower(), FLAG_TYPES),
        from_cell(row["default"]),
        read_context(row),
        via,
        style,
        tamper=bool(_one_of(row.get("caller", ""), ("", EDITS))),
    )
    checks = [] if row["checks"] == "none" else [_one_of(word.strip(), CHECKS) for word in row["checks"].split(",")]
    checks = ["value" if check == "value only" else check for check in checks] + ["form"] * ("value only" not in checks)
    return Question(request, checks, from_cell(row.get("meanwhile") or "[]", list))


def in_round(request: Request, number: int) -> Request:
    def numbered(text: Any) -> Any:
        return text.replace(ROUND, str(number)) if isinstance(text, str) else text

    context = request.context and Context(
        numbered(request.context.targeting_key),
        {name: numbered(value) for name, value in request.context.attributes.items()},
    )
    return replace(request, flag=numbered(request.flag), context=context)


def table_lines(rows: Sequence[Row]) -> list[str]:
    """Formats rows as a Gherkin table, without empty columns. It aligns only small tables."""
    names = [name for name in dict.fromkeys(name for row in rows for name in row) if any(r.get(name) for r in rows)]
    cells = [names, *([row.get(n, "").replace("\\", "\\\\").replace("|", "\\|") for n in names] for row in rows)]
    widths = [min(60, max(map(len, column))) if len(rows) <= 8 else 0 for column in zip(*cells, strict=True)]
    return [f"| {' | '.join(map(str.ljust, line, widths))} |" for line in cells]


def _one_of(word: str, known: Sequence[str]) -> Any:
    if word not in known:
        raise ValueError(f"{word!r} is not one of {', '.join(filter(None, known))}")
    return word


def _refuse_other_columns(row: Row, *known: str) -> None:
    for name in row:
        _one_of(name, known)
