"""Base classes for a command's result: the model that its judge returns, and that `--format json` prints.

Each field and each `computed_field` of a result is a member of the JSON. After adding one, run `make schemas`.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field, GetPydanticSchema, PlainSerializer, WithJsonSchema
from pydantic_core import core_schema

from tck.core.errors import Exit
from tck.core.status import CheckStatus
from tck.files.models import JsonModel, JsonOutput

T = TypeVar("T")

# Like pydantic's SkipValidation, but it builds no schema for the type either.
UNCHECKED = GetPydanticSchema(lambda *_: core_schema.any_schema())
# A field that is left out of the JSON, such as one that only the text needs.
NotInJson = Annotated[T, UNCHECKED, Field(exclude=True)]
ExitCode = Annotated[
    Exit, WithJsonSchema({"description": "0 it holds, 1 a problem, 3 inconclusive.", "enum": [0, 1, 3]})
]
# The JSON of `tck gate` and `tck parity` has two words for an inconclusive result.
ReleaseVerdict = Literal["PASS", "UNTESTED", "INCONCLUSIVE", "BLOCK"]


class ResultPart(JsonModel, json_schema_serialization_defaults_required=True):
    """An object in a result. Every field is written, unless it has an `exclude_if` or is `NotInJson`."""


class CommandResult(ResultPart, JsonOutput):
    """A command's whole result. Its docstring is the title of its schema."""

    def to_json(self) -> dict[str, Any]:
        # Not in pydantic's JSON mode, which refuses a provider's text if it has a lone surrogate.
        members = self.model_dump(by_alias=True)
        # pydantic writes computed fields last, where a person would not find the verdict.
        return {name: members[name] for name in ("version", "exit", "verdict", "message") if name in members} | members


def written_as(words: Mapping[Any, Any]) -> PlainSerializer:
    """Makes the JSON have these words in place of a field's values."""
    one_of: Any = Literal[*words.values()]
    return PlainSerializer(lambda value: words[value], return_type=one_of)


def is_none(value: object) -> bool:
    return value is None


class Check(ResultPart):
    """One thing that a command checked. Each command's subclass gives these fields their names in its JSON."""

    name: str
    status: CheckStatus
    reason: str | None = None


class ReleaseCheck(Check):
    """A check of `tck gate` or `tck parity`.

    If it is inconclusive, `is_obstructed` says that something prevented the comparison, rather than that there was too
    little evidence. Only `release_verdict` reads it.
    """

    status: NotInJson[CheckStatus]
    reason: str
    is_obstructed: NotInJson[bool] = False


def worst_status(checks: Iterable[Check]) -> CheckStatus:
    return CheckStatus.worst(check.status for check in checks)


def release_verdict(checks: Iterable[ReleaseCheck]) -> ReleaseVerdict:
    """Returns the JSON's word for the worst of these checks."""
    checks = list(checks)
    if (status := worst_status(checks)) is not CheckStatus.INCONCLUSIVE:
        return "BLOCK" if status is CheckStatus.BROKEN else "PASS"
    return "INCONCLUSIVE" if any(check.is_obstructed and check.status is status for check in checks) else "UNTESTED"
