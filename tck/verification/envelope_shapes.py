"""Reads the two shapes of envelope in envelope-any.schema.json, which other tools and releases write, as one model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field

from tck.report.envelope import AnyTag, BackendInfo, Declaration, Deviation, Envelope


class _ReadDeclaration(Declaration):
    declared: tuple[AnyTag, ...]


class _ReadDeviation(Deviation):
    capability: AnyTag | None = None


class _OlderDeclaration(_ReadDeclaration):
    not_applicable: dict[AnyTag, str] | None = None


class _OlderDeviation(_ReadDeviation):
    summary: str = "(no summary)"


class _OlderEnvelope(Envelope):
    """The older shape. It also reads every envelope that we write."""

    backend: BackendInfo = BackendInfo.model_construct(control_api="unstated")
    declaration: _OlderDeclaration
    known_deviations: tuple[_OlderDeviation, ...] | None = None

    @property
    def not_applicable(self) -> Mapping[str, str]:
        return self.declaration.not_applicable or {}


class _NewerBackend(BackendInfo):
    control_api: Literal["http", "in-process", "custom"] = Field(alias="backendType")


class _NewerEnvelope(Envelope):
    backend: _NewerBackend
    declaration: _ReadDeclaration
    known_deviations: tuple[_ReadDeviation, ...] | None = None


def shape_of(data: Mapping[str, Any]) -> Literal["older", "newer"]:
    """Returns the name of the envelope's shape in the schema's `$defs`."""
    return "newer" if isinstance(data.get("backend"), dict) and "backendType" in data["backend"] else "older"


def parse_envelope(data: Mapping[str, Any]) -> Envelope:
    """Raises pydantic's ValidationError."""
    return (_NewerEnvelope if shape_of(data) == "newer" else _OlderEnvelope).model_validate(data)
