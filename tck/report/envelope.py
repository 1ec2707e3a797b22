"""Defines the envelope, which says what was tested, what is declared, and where the stream is.

Other tools share the format, so schemas/envelope.schema.json is written by hand and not generated from these models.
"""

from __future__ import annotations

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, GetPydanticSchema, StringConstraints

from tck.core.adoption import URI_PATTERN
from tck.core.capabilities import RESERVED, TAG_PATTERN
from tck.core.redaction import Redactor
from tck.files.models import JsonModel

Language = Literal["go", "java", "javascript", "dotnet", "python", "php", "ruby", "kotlin", "swift", "rust", "other"]

# Each has the run's URL as a template, and the variable that holds the commit.
_CI_SYSTEMS = (
    ("{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_ID}", "GITHUB_SHA"),
    ("{CI_JOB_URL}", "CI_COMMIT_SHA"),
    ("{CI_PIPELINE_URL}", "CI_COMMIT_SHA"),
    ("{CIRCLE_BUILD_URL}", "CIRCLE_SHA1"),
    ("{BUILDKITE_BUILD_URL}", "BUILDKITE_COMMIT"),
    ("{TRAVIS_BUILD_WEB_URL}", "TRAVIS_COMMIT"),
    ("{BUILD_URL}", "GIT_COMMIT"),
)


def _not_reserved(tag: str) -> str:
    if tag in RESERVED:
        raise ValueError(f"{tag} is reserved")
    return tag


# A reader accepts any tag, since a newer suite may use one that is reserved today.
AnyTag = Annotated[str, StringConstraints(pattern=f"^{TAG_PATTERN.pattern}$")]
Tag = Annotated[AnyTag, AfterValidator(_not_reserved)]


class ProviderInfo(JsonModel):
    name: str
    language: Language
    version: str | None = None
    configuration: str | None = None
    repository: str | None = None


class Sdk(JsonModel):
    name: str
    version: str


class Tck(JsonModel):
    implementation: str
    version: str
    spec_revision: Annotated[str, StringConstraints(min_length=7)]
    spec_release: str | None = None


class BackendInfo(JsonModel):
    # A report in another shape may also have "custom" or "unstated".
    control_api: Annotated[str, GetPydanticSchema(lambda _, schema_of: schema_of(Literal["http", "in-process"]))]
    description: str | None = None


class Declaration(JsonModel):
    declared: tuple[Tag, ...]


class Results(JsonModel):
    format: Literal["cucumber-messages", "cucumber-json", "junit-xml"]
    location: str
    format_version: str | None = None
    digest: Annotated[str, StringConstraints(pattern="^sha256:[0-9a-f]{64}$")] | None = None


class Deviation(JsonModel):
    summary: str
    capability: Tag | None = None
    issue: str | None = None


class Provenance(JsonModel):
    run_url: str | None = None
    commit: str | None = None
    timestamp: str | None = None
    attestation: str | None = None


class Envelope(JsonModel):
    schema_version: Literal["1"]
    provider: ProviderInfo
    sdk: Sdk
    tck: Tck
    backend: BackendInfo
    declaration: Declaration
    results: Results
    # An empty list claims that there are none. An absent one claims nothing.
    known_deviations: tuple[Deviation, ...] | None = None
    provenance: Provenance | None = None

    @property
    def name(self) -> str:
        return self.provider.configuration or self.provider.name

    @property
    def not_applicable(self) -> Mapping[str, str]:
        """The capabilities that are marked as not applicable. Only the older shape of envelope has any."""
        return {}

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


def provenance(environment: Mapping[str, str], now: datetime) -> dict[str, str | None] | None:
    """Returns the envelope's `provenance`, if the run is in a CI system that we know."""
    variables = {name: value for name, value in environment.items() if value}
    for template, commit in _CI_SYSTEMS:
        try:
            url: str | None = template.format_map(variables)
        except KeyError:
            if commit != "GITHUB_SHA" or commit not in variables:
                continue
            url = None
        is_public = url is not None and URI_PATTERN.fullmatch(url) and Redactor().text(url) == url
        return {
            "runUrl": url if is_public else None,
            "commit": variables.get(commit),
            "timestamp": now.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        }
    return None
