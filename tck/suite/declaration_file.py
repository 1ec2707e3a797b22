"""Reads and validates a declaration file."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationError, model_validator

from tck.core.adoption import KnownDeviation
from tck.core.capabilities import TAG_PATTERN
from tck.core.declaration import Declaration
from tck.core.errors import SetupError
from tck.core.values import show
from tck.files.documents import parse_toml
from tck.files.models import StrictModel, refuse_unknown_version, validated
from tck.files.text import read_text

_HINT = "Correct the file. To start again, delete it and run `tck run --discover --write`."


def _a_tag(text: str) -> str:
    if not TAG_PATTERN.fullmatch(text):
        raise ValueError(f'{show(text, 40)} is not a capability, such as "@object"')
    return text


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is blank")
    return text


_Tag = Annotated[str, AfterValidator(_a_tag)]
_Text = Annotated[str, AfterValidator(_not_blank)]


class DeviationEntry(StrictModel):
    summary: _Text
    issue: str | None = Field(None, description="A URI.")
    capability: _Tag | None = Field(None, description="With no scenarios, it is withheld because of this bug.")
    scenarios: list[_Text] = Field([], description="Ids, globs, or the ids of outlines and files.")
    symptoms: list[_Text] = Field([], description="The only ones that it excuses. Without them, any.")
    harm: Literal["wrong-value", "crash", "fallback", "resource", "signal"] | None = Field(
        None, description="The worst that it excuses. Only `crash` excuses a hang or a crash."
    )
    intermittent: bool = Field(False, description="Whether its scenarios may pass.")

    @model_validator(mode="after")
    def _is_a_deviation(self) -> DeviationEntry:
        try:
            self.to_deviation()
        except SetupError as error:
            raise ValueError(" ".join(str(error).split("\n")).removesuffix(".")) from None
        return self

    def to_deviation(self) -> KnownDeviation:
        return KnownDeviation(**dict(self))


class DeclarationFile(StrictModel):
    """A declaration file, once its TOML is parsed."""

    version: Literal[1] = 1
    capabilities: list[_Tag] = Field([], description="Those that the provider has.")
    declined: dict[_Tag, _Text] = Field({}, description="Those that the author leaves out, with the reasons.")
    absent: dict[_Tag, _Text] = Field({}, description="Those that discovery did not find, with the reasons.")
    deviation: list[DeviationEntry] = Field([])


def read_declaration(path: Path) -> Declaration:
    """Reads the file. One that does not exist yet declares nothing."""
    return parse_declaration(read_text(path), path) if os.path.lexists(path) else Declaration()


def parse_declaration(text: str, name: object) -> Declaration:
    """Raises a SetupError that names the line of the first mistake."""
    document = parse_toml(text, name)
    refuse_unknown_version(document, name)
    try:
        file = DeclarationFile.model_validate(document)
    except ValidationError as error:
        place = f"{name}:{_line_of(_path_to_fault(error), text)}"
        file = validated(DeclarationFile, document, place, _HINT)
    for table, tags, earlier in (
        ("declined", file.declined, {"capabilities": file.capabilities}),
        ("absent", file.absent, {"capabilities": file.capabilities, "[declined]": list(file.declined)}),
    ):
        for tag, other in ((tag, other) for tag in tags for other, listed in earlier.items() if tag in listed):
            message = f"{name}:{_line_of((table, tag), text)}: {tag} is both in [{table}] and in {other}."
            raise SetupError(message, "Keep one of them.")
    deviations = tuple(entry.to_deviation() for entry in file.deviation)
    return Declaration(tuple(dict.fromkeys(file.capabilities)), file.declined, file.absent, deviations)


def _path_to_fault(error: ValidationError) -> list[Any]:
    """Returns the keys and indexes that lead to the first fault, and then the unknown key or the wrong text."""
    fault = error.errors()[0]
    path, given = [part for part in fault["loc"] if part != "[key]"], fault["input"]
    if isinstance(given, dict) and (not path or path[0] == "deviation"):
        known = (DeviationEntry if path else DeclarationFile).model_fields
        return [*path, *[key for key in given if key not in known][:1]]
    return [*path[:-1], given] if path[:1] == ["capabilities"] and len(path) > 1 else path


def _line_of(path: Sequence[Any], text: str) -> int:
    """Finds a line by searching the text, since tomllib keeps no positions. It may stop at an outer one."""
    position = 0
    for depth, part in enumerate(path):
        if isinstance(part, str):
            word = re.escape(part)
            pattern = rf"""^[ \t\[]*["']?{word}["']?[ \t]*[=\].]|^[^#\n]*["']{word}["']"""
            found = list(re.compile(pattern, re.MULTILINE).finditer(text, position))[:1]
        elif depth == 1 and path[0] == "deviation":
            found = list(re.finditer(r"^[ \t]*\[\[", text, re.MULTILINE))[part : part + 1]
        else:
            found = []
        if not found:
            break
        position = found[0].start()
    return text.count("\n", 0, position) + 1
