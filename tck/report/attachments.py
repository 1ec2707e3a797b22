"""Reads our three kinds of attachment: for the run, for each scenario, and for each observation.

A schema describes what this release writes, so it allows no other members. The reader ignores unknown members, since a
later release may add some.
"""

from __future__ import annotations

import base64
from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PlainValidator,
    ValidationError,
    WithJsonSchema,
    with_config,
)
from pydantic.alias_generators import to_camel
from pydantic.json_schema import SkipJsonSchema
from typing_extensions import TypedDict  # Before Python 3.12, pydantic accepts no other.

from tck.core.failure import Failure, Wait
from tck.core.harm import Cover, Harm
from tck.core.observations import (
    Observation,
    Request,
    observation_from_json,
)
from tck.core.symptoms import Symptom
from tck.files.lines import parse_line
from tck.files.models import first_error
from tck.report.attempt import AttemptResult
from tck.report.observation_schema import ObservationJson, RequestJson
from tck.report.protocol import OBSERVATION_MEDIA_TYPE, RUN_MEDIA_TYPE, SCENARIO_MEDIA_TYPE
from tck.suite.requirements import Level

# A member that is left out when there is none, and never null.
OptionalText = Annotated[str | None, WithJsonSchema({"type": "string"})]


def _tolerant(*always_written: str, but: tuple[str, ...] = ()) -> ConfigDict:
    """Configures a model whose schema is stricter than its reader.

    The schema requires the members in `always_written`. If none is named, it requires all except those in `but`.
    """

    def close(schema: dict[str, Any]) -> None:
        required = [name for name in always_written or schema["properties"] if name not in but]
        schema.update(additionalProperties=False, required=required)

    return ConfigDict(
        frozen=True, alias_generator=to_camel, allow_inf_nan=False, json_schema_extra=close, defer_build=True
    )


class DeviationFacts(BaseModel):
    model_config = _tolerant("ids", "dormant", "unmatched", "intermittent")

    ids: tuple[str, ...] = Field((), description="The scenarios that it covers.")
    dormant: tuple[str, ...] = Field((), description="Patterns for a suite, or a revision, that did not run.")
    unmatched: tuple[str, ...] = Field((), description="Other patterns that match nothing.")
    retired: tuple[str, ...] = Field((), description="Patterns that name only retired scenarios.")
    intermittent: bool = False
    harm: Harm | None = Field(None, description="The worst that it excuses. Only `crash` excuses a crash.")
    symptoms: tuple[str, ...] = Field((), description="The only ones that it excuses. Without them, any.")
    summary: OptionalText = Field(None, description="As in the envelope. An older release left it out.")
    issue: OptionalText = Field(None, description="As in the envelope.")
    capability: OptionalText = Field(None, description="As in the envelope.")

    @property
    def cover(self) -> Cover:
        return Cover(self.harm, self.symptoms)


@with_config(_tolerant())
class TimeoutFacts(TypedDict, total=False):
    event: NonNegativeFloat
    ready: NonNegativeFloat
    call: NonNegativeFloat
    quiet: NonNegativeFloat


class Tested(BaseModel):
    """What the run saw of its provider, SDK and backend. The envelope must say the same."""

    model_config = _tolerant("name", "language", "configuration", "sdk", "sdkVersion")

    name: str = Field(description="From the provider's own metadata.")
    language: str
    version: OptionalText = Field(None, description="The adoption's word, or else that of the package.")
    purl: OptionalText = Field(None, description="The URL of the package that holds the provider, with its version.")
    configuration: OptionalText = None
    sdk: str
    sdk_version: str
    backend: OptionalText = Field(None, description="Its description.")
    backend_version: OptionalText = None


class RunFacts(BaseModel):
    """Run attachment.

    The body of application/vnd.provider-tck.run.v1+json. A stream has one.
    """

    model_config = _tolerant(but=("tested", "retired", "paradigm", "implements", "driverLacks", "surroundings"))

    suite: str = Field(description="core, full, official or dir.")
    flags_digest: OptionalText = Field(None, description="Of the suite's flag values.")
    partial: bool = Field(False, description="Whether filters were allowed. Such a run has no envelope.")
    timeouts: TimeoutFacts = Field(TimeoutFacts(), description="In seconds, as they were applied.")
    timeout_scale: NonNegativeFloat = 1
    surroundings: dict[str, str] = Field({}, description="What the provider ran in, by its name in TCK_SURROUNDINGS.")
    base_context_keys: tuple[str, ...] = Field((), description="The keys of the adoption's base context.")
    paradigm: Literal["server", "client"] = Field("server", description="A client-side provider holds one context.")
    inexpressible: dict[str, str] = Field(
        {}, description="Capabilities that the language cannot express, with the reason."
    )
    driver_lacks: dict[str, str] = Field(
        {}, description="Features that the driver lacks, with what each would let it do."
    )
    left_out: dict[str, str] = Field({}, description="Why capabilities are not declared, where that is known.")
    dormant: tuple[str, ...] = Field((), description="Capabilities that were named, and that the suite does not have.")
    missing_flags: dict[str, str] = Field({}, description="Flags that the backend cannot serve, with the reason.")
    deviations: tuple[DeviationFacts, ...] = Field(
        (), description="One for each of the envelope's knownDeviations, in their order."
    )
    tested: Tested | SkipJsonSchema[None] = Field(None, description="An older release left it out.")
    implements: tuple[str, ...] | SkipJsonSchema[None] = Field(
        None, description="The optional methods that the provider has. Left out if that is not known."
    )
    retired: dict[str, str] = Field({}, description="Retired ids that --only named, each with what ran in its place.")


# The worker and the drivers cannot use pydantic, so `tck.core.observations` is the reader of these.
ObservationAttachment = Annotated[Any, PlainValidator(observation_from_json, json_schema_input_type=ObservationJson)]
_Request = Annotated[Any, PlainValidator(Request.from_json, json_schema_input_type=RequestJson)]


class FailureFacts(BaseModel):
    """One failure. Empty members are left out."""

    model_config = _tolerant("symptom", "harm")

    symptom: str = Field(description="From a closed list, which a later release may extend.", examples=["old-answer"])
    harm: Harm
    subject: str = Field("", description="What the symptom is about, such as a kind of event.")
    said: str = Field("", description="The provider's own words.")
    detail: str = Field("", description="What may differ between failures of one cause.")
    circumstances: tuple[str, ...] = Field((), description="What was unusual at the time.")
    request: _Request = None
    asked: str = ""
    expected: str = ""
    observed: str = ""
    place: str = Field("", description="Where an observed structure differs from the expected one.")
    frames: tuple[str, ...] = Field((), description="The provider's, outermost first.")
    underlying: str = Field("", description="If the symptom blames a key or an earlier step: that of the answer alone.")
    seconds: NonNegativeFloat = Field(0, description="For a timeout or a general error: how long its step took.")
    stalls: dict[str, NonNegativeFloat] = Field(
        {}, description="The seconds of that step in which the backend, the machine or a start-up stalled."
    )

    def to_failure(self) -> Failure:
        members = {name: member for name, member in self if name not in ("symptom", "seconds", "stalls")}
        if (symptom := Symptom.with_id(self.symptom)) is None:
            symptom, members["said"] = Symptom.UNCLASSIFIED, self.symptom
        return Failure(symptom, **members, wait=Wait(0, self.seconds, self.stalls) if self.seconds else None)


class AttemptStep(BaseModel):
    model_config = _tolerant("status")

    status: str
    observations: tuple[ObservationAttachment, ...] = Field((), description="The last 20, with long values cut.")


class AttemptFacts(BaseModel):
    """One of several attempts at a scenario."""

    model_config = _tolerant("result")

    result: AttemptResult
    message: OptionalText = Field(None, description="Of its first failure.")
    failures: tuple[FailureFacts, ...] = ()
    steps: tuple[AttemptStep, ...] = Field(
        (), description="The gate, each step and the release. Left out for the attempt that the test case shows."
    )


class ScenarioFacts(BaseModel):
    """Scenario attachment.

    The body of application/vnd.provider-tck.scenario.v1+json. A scenario has one. Empty and false members are left out.
    """

    model_config = _tolerant("id", "fingerprint")

    # These four are for other readers. Ours computes them from the pickle and the declaration.
    id: str = ""
    fingerprint: str = Field(default="", pattern="^[0-9a-f]{16}$", description="Of the steps and their arguments.")
    level: Level | None = None
    missing_capabilities: tuple[str, ...] = Field(default=(), description="Why the capability gate skipped it.")

    failures: tuple[FailureFacts, ...] = Field(default=(), description="Those of the attempt that the test case shows.")
    attempts: tuple[AttemptFacts, ...] = Field(default=(), description="All of them, in order, if it was repeated.")
    # These four describe the most harmful of the failures. An older release wrote only these.
    harm: Harm = Field(default=Harm.UNKNOWN, description="What its failure does to an application.")
    symptoms: tuple[str, ...] = Field(default=(), description="Its symptom in words. An older release gave several.")
    details: tuple[str, ...] = Field(default=(), description="They add to the first symptom.")
    circumstances: tuple[str, ...] = Field(default=(), description="What was unusual when it failed.")
    missing_flags: tuple[str, ...] = Field(default=(), description="It was not tested for lack of these.")
    missing_features: tuple[str, ...] = Field(default=(), description="It needs these, and the driver lacks them.")
    beyond: OptionalText = Field(
        default=None, description="It was not tested, since the `driver`, `SDK` or `backend` can never ask it."
    )
    lacks_a_witness: bool = Field(
        default=False, description="It was not tested: nothing showed that the failed step's question was put."
    )
    repeated_because: OptionalText = Field(default=None, description="Why an attempt that failed was excused.")
    base_context_added: bool = Field(
        default=False, description="From an older release: it meant to ask without a context or key, and could not."
    )


_READERS: dict[str, Callable[[Any], RunFacts | ScenarioFacts | Observation]] = {
    RUN_MEDIA_TYPE: RunFacts.model_validate,
    SCENARIO_MEDIA_TYPE: ScenarioFacts.model_validate,
    OBSERVATION_MEDIA_TYPE: observation_from_json,
}
OUR_MEDIA_TYPES = frozenset(_READERS)


class UnknownContent(ValueError):
    """Raised for an attachment that is valid JSON, but not in the form that this release writes."""


def read_attachment(media_type: str, encoding: str | None, text: str) -> RunFacts | ScenarioFacts | Observation:
    """Parses one of our attachments. Raises ValueError if it is malformed."""
    if encoding == "BASE64":
        text = base64.b64decode(text).decode()
    data = parse_line(text)
    try:
        return _READERS[media_type](data)
    except ValueError as error:
        raise UnknownContent(first_error(error) if isinstance(error, ValidationError) else str(error)) from None
