"""The pydantic models behind our file formats: their base, their versions, and their errors in plain words."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from tck.core.errors import SetupError, suggest
from tck.core.values import show
from tck.files.documents import parse_json
from tck.files.text import MEGABYTE, read_text

_MAX_LISTED = 20  # About a screen of faults.


class JsonModel(BaseModel):
    """A JSON object that we write. Its fields are its members, in camel case, and it allows no others.

    Unset fields are left out, except in a `CommandResult`, which writes their defaults.
    """

    model_config = ConfigDict(
        frozen=True, extra="forbid", alias_generator=to_camel, populate_by_name=True, defer_build=True
    )


class JsonOutput(JsonModel):
    """What a command prints with `--format json`. Its docstring is the title of its schema."""

    version: Literal[1] = 1

    def to_json(self) -> dict[str, Any]:
        # Not in pydantic's JSON mode, which refuses a provider's text if it has a lone surrogate.
        return {"version": self.version} | self.model_dump(by_alias=True, exclude_unset=True)


class StrictModel(BaseModel):
    """A model that converts no types and refuses unknown keys, so that a typo cannot switch a rule off."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any, /) -> Any:
        """Stops each list and dict at its first bad entry. Millions of errors would exhaust the memory."""
        parts = [schema := handler(source)]
        for part in parts:
            if isinstance(part, dict):
                if part.get("type") in ("list", "dict"):
                    part["fail_fast"] = True
                parts += part.values()
        return schema

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                known = ", ".join(cls.model_fields)
                raise ValueError(f"unknown key {key}.{suggest(key, cls.model_fields)} The keys here are {known}")
        return data


VERSION = 1
MAX_STORED_BYTES = 64 * MEGABYTE
Model = TypeVar("Model", bound=BaseModel)


def read_stored(path: Path, model: type[Model], what: str, hint: str) -> Model:
    """Reads a JSON file that we wrote. `what` names the kind of file, and `hint` says how to make one."""
    text = read_text(path, MAX_STORED_BYTES)
    if re.search(r"^<{7} ", text, re.MULTILINE):
        raise SetupError(f"{path} has an unresolved merge conflict.", hint)
    data = parse_json(text, path)
    if not isinstance(data, dict) or "version" not in data:
        raise SetupError(f"{path} is not {what}.", hint)
    refuse_unknown_version(data, path)
    if data.keys().isdisjoint(model.model_fields.keys() - {"version"}):
        raise SetupError(f"{path} is not {what}.", hint)
    return validated(model, data, path)


def refuse_unknown_version(document: Mapping[str, Any], name: object, latest: int = VERSION) -> None:
    """Raises SetupError for a version that we do not read. A file that is written by hand may leave it out."""
    if (version := document.get("version", VERSION)) not in range(VERSION, latest + 1) or version is True:
        known = f"version {VERSION}" if latest == VERSION else f"versions {VERSION} to {latest}"
        message = f"{name} has version {show(version, 20)}, and this provider-tck reads {known}."
        raise SetupError(message, "Upgrade provider-tck, or make the file again for this one.")


def validated(model: type[Model], data: Any, name: object, hint: str | None = None) -> Model:
    """The data as a pydantic model. Raises a SetupError that lists its faults, with entries numbered from 1."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        faults = [_clause(fault, _numbered_path(fault["loc"])) for fault in error.errors()[:_MAX_LISTED]]
        raise SetupError("\n".join(f"{name}: {fault}." for fault in faults), hint) from None


def first_error(refusal: ValidationError, root: str = "") -> str:
    """The first fault, as a clause that starts with its JSON path."""
    fault = refusal.errors(include_url=False, include_input=False)[0]
    return _clause(fault, json_path((root, *fault["loc"])))


def json_path(parts: Iterable[str | int]) -> str:
    steps = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in parts if part != "[key]")
    return "".join(steps).lstrip(".") or "it"


def _numbered_path(parts: Iterable[str | int]) -> str:
    steps = (f" #{part + 1}" if isinstance(part, int) else f".{part}" for part in parts)
    return "".join(steps).lstrip(". ") or "the document"


def _clause(fault: Any, place: str) -> str:
    """One of pydantic's errors in plain words."""
    match fault["type"]:
        case "missing":
            return f"{place} is missing"
        case "extra_forbidden":
            return f"unknown key {place}"
        case "model_type" | "model_attributes_type" | "dict_type":
            return f"{place} should be an object"
        case "tuple_type" | "list_type":
            return f"{place} should be a list"
        case "union_tag_not_found" | "union_tag_invalid":
            return f"its {fault['ctx']['discriminator']} is missing or unknown"
    cause = fault["msg"].removeprefix("Value error, ")
    first_word, _, rest = cause.partition(" ")
    return f"{place} {rest}" if first_word in ("Input", "String", "List") else f"{place}: {cause}"
