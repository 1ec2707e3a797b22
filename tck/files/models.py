"""The pydantic models behind our file formats: their base, their versions, and their errors in plain words."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from tck.core.errors import SetupError, suggest
from tck.core.values import show
from tck.files.documents import parse_json
from tck.files.text import MEGABYTE, read_text


class JsonModel(BaseModel):
    """A closed JSON object that we write. Its fields are its members, in camel case. Unset ones are left out."""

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
    """Nothing is converted, and an unknown key is an error, so that a typo cannot switch a rule off."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                known = ", ".join(cls.model_fields)
                raise ValueError(f"unknown key {key}.{suggest(key, cls.model_fields)} The keys here are {known}")
        return data


VERSION = 1
Model = TypeVar("Model", bound=BaseModel)


def read_stored(path: Path, model: type[Model], what: str, hint: str) -> Model:
    """`what` names the kind of file, and `hint` says how one is made."""
    text = read_text(path, 64 * MEGABYTE)
    if re.search(r"^<{7} ", text, re.MULTILINE):
        raise SetupError(f"{path} has an unresolved merge conflict.", hint)
    data = parse_json(text, path)
    if not isinstance(data, dict) or "version" not in data:
        raise SetupError(f"{path} is not {what}.", hint)
    refuse_unknown_version(data, path)
    if data.keys().isdisjoint(model.model_fields.keys() - {"version"}):
        raise SetupError(f"{path} is not {what}.", hint)
    return validated(model, data, path)


def refuse_unknown_version(document: Mapping[str, Any], name: object) -> None:
    """A file that people write by hand may leave its version out."""
    if (version := document.get("version", VERSION)) != VERSION or version is True:
        message = f"{name} has version {show(version, 20)}, and this provider-tck reads version {VERSION}."
        raise SetupError(message, "Upgrade provider-tck, or make the file again for this one.")


def validated(model: type[Model], data: Any, name: object) -> Model:
    """The data as a pydantic model, or an error that lists where it departs from it."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = [f"{name}: {_explain(problem)}" for problem in error.errors()[:20]]
        raise SetupError("\n".join(problems)) from None


def _explain(problem: Any) -> str:
    place = "".join(f" #{part + 1}" if isinstance(part, int) else f".{part}" for part in problem["loc"]).lstrip(". ")
    if problem["type"] == "extra_forbidden":
        return f"unknown key {place}."
    if problem["type"] == "missing":
        return f"{place} is missing."
    cause = problem["msg"].removeprefix("Value error, ")
    return f"{place or 'the document'}: {cause[:1].lower()}{cause[1:]}."
