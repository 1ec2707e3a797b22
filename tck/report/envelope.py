"""The envelope: who was tested, what they claim, and where the evidence is. Every object in it is closed."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, GetPydanticSchema, StringConstraints
from pydantic.alias_generators import to_camel
from pydantic_core import PydanticCustomError

from tck.core.capabilities import RESERVED, TAG_PATTERN

Language = Literal["go", "java", "javascript", "dotnet", "python", "php", "ruby", "kotlin", "swift", "rust", "other"]


def _not_reserved(tag: str) -> str:
    if tag in RESERVED:
        raise PydanticCustomError("reserved", "{tag} is reserved", {"tag": tag})
    return tag


Tag = Annotated[str, StringConstraints(pattern=f"^{TAG_PATTERN.pattern}$"), AfterValidator(_not_reserved)]


class Closed(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", alias_generator=to_camel, defer_build=True)


class Provider(Closed):
    name: str
    language: Language
    version: str | None = None
    configuration: str | None = None
    repository: str | None = None


class Sdk(Closed):
    name: str
    version: str


class Tck(Closed):
    implementation: str
    version: str
    spec_revision: Annotated[str, StringConstraints(min_length=7)]
    spec_release: str | None = None


class Backend(Closed):
    # A report in another shape may also have "custom" or "unstated".
    control_api: Annotated[str, GetPydanticSchema(lambda _, schema_of: schema_of(Literal["http", "in-process"]))]
    description: str | None = None


class Declaration(Closed):
    declared: tuple[Tag, ...]


class Results(Closed):
    format: Literal["cucumber-messages", "cucumber-json", "junit-xml"]
    location: str
    format_version: str | None = None
    digest: Annotated[str, StringConstraints(pattern="^sha256:[0-9a-f]{64}$")] | None = None


class Deviation(Closed):
    summary: str
    capability: Tag | None = None
    issue: str | None = None


class Provenance(Closed):
    run_url: str | None = None
    commit: str | None = None
    timestamp: str | None = None
    attestation: str | None = None


class Envelope(Closed):
    schema_version: Literal["1"]
    provider: Provider
    sdk: Sdk
    tck: Tck
    backend: Backend
    declaration: Declaration
    results: Results
    # Absent is silence, and empty is a claim.
    known_deviations: tuple[Deviation, ...] | None = None
    provenance: Provenance | None = None

    @property
    def name(self) -> str:
        return self.provider.configuration or self.provider.name

    @property
    def not_applicable(self) -> Mapping[str, str]:
        """Only the older shape has these."""
        return {}

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)
