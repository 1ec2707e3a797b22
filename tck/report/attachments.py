"""Readers of our three attachments: on the run, on each scenario, and for each observation. Other tools write none.

The worker writes them without pydantic, for speed. A schema describes what this release writes, so it is closed, while
its reader passes over the members that a later release may add.
"""

from __future__ import annotations

import base64
from typing import Annotated, Any, Literal, NotRequired

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    WithJsonSchema,
    with_config,
)
from pydantic.alias_generators import to_camel
from pydantic.json_schema import SkipJsonSchema
from typing_extensions import TypeAliasType, TypedDict  # Before Python 3.12, pydantic accepts no other.

from tck.core.failure import Failure, Wait
from tck.core.harm import Harm
from tck.core.observations import Call, Context, Evaluation, Event, EventKind, Observation, Request, Style, Via
from tck.core.symptoms import Symptom
from tck.core.values import FlagType, decode
from tck.files.lines import parse_line
from tck.files.models import first_error
from tck.report.attempt import AttemptResult
from tck.report.protocol import OBSERVATION_MEDIA_TYPE, RUN_MEDIA_TYPE, SCENARIO_MEDIA_TYPE
from tck.suite.requirements import Level

# A member that is left out when there is none, and never null.
OptionalText = Annotated[str | None, WithJsonSchema({"type": "string"})]


def _tolerant(*always_written: str, but: tuple[str, ...] = ()) -> ConfigDict:
    """For a reader that needs less than is written. Without names, every member `but` some is always written."""

    def close(schema: dict[str, Any]) -> None:
        required = [name for name in always_written or schema["properties"] if name not in but]
        schema.update(additionalProperties=False, required=required)

    return ConfigDict(frozen=True, alias_generator=to_camel, allow_inf_nan=False, json_schema_extra=close)


class DeviationFacts(BaseModel):
    model_config = _tolerant("ids", "dormant", "unmatched", "intermittent")

    ids: tuple[str, ...] = Field((), description="The scenarios that it covers.")
    dormant: tuple[str, ...] = Field((), description="Patterns for a suite, or a revision, that did not run.")
    unmatched: tuple[str, ...] = Field((), description="Other patterns that match nothing.")
    retired: tuple[str, ...] = Field((), description="Patterns that name only retired scenarios.")
    intermittent: bool = False
    harm: Harm | None = Field(None, description="The worst that it excuses. Only `crash` excuses a crash.")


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

    model_config = _tolerant(but=("tested", "retired", "paradigm"))

    suite: str = Field(description="core, full, official or dir.")
    flags_digest: OptionalText = Field(None, description="Of the suite's flag values.")
    partial: bool = Field(False, description="Whether filters were allowed. Such a run has no envelope.")
    timeouts: TimeoutFacts = Field(TimeoutFacts(), description="In seconds, as they were applied.")
    timeout_scale: NonNegativeFloat = 1
    base_context_keys: tuple[str, ...] = Field((), description="The keys of the adoption's base context.")
    paradigm: Literal["server", "client"] = Field("server", description="A client-side provider holds one context.")
    inexpressible: dict[str, str] = Field(
        {}, description="Capabilities that the language cannot express, with the reason."
    )
    left_out: dict[str, str] = Field({}, description="Capabilities that a selection could not take, with the reason.")
    dormant: tuple[str, ...] = Field((), description="Capabilities that were named, and that the suite does not have.")
    missing_flags: dict[str, str] = Field({}, description="Flags that the backend cannot serve, with the reason.")
    deviations: tuple[DeviationFacts, ...] = Field(
        (), description="One for each of the envelope's knownDeviations, in their order."
    )
    tested: Tested | SkipJsonSchema[None] = Field(None, description="An older release left it out.")
    retired: dict[str, str] = Field({}, description="Retired ids that --only named, each with what ran in its place.")


class _Members(TypedDict):
    """The arguments of a dataclass of `tck.core.observations`. A stream has many, and these are quicker than models."""

    __pydantic_config__ = ConfigDict(  # type: ignore[misc]
        strict=True, alias_generator=to_camel, json_schema_extra={"additionalProperties": False}
    )


def _built_as(dataclass: type) -> AfterValidator:
    def build(members: dict[str, Any]) -> Any:
        members.pop("record", None)
        return dataclass(**members)

    return AfterValidator(build)


class OpaqueJson(_Members):
    type: str
    text: str


class WrappedInteger(_Members):
    value: Annotated[str, Field(alias="$integer", pattern="^-?[0-9]+$")]


class WrappedFloat(_Members):
    value: Annotated[str, Field(alias="$float")]


class WrappedDatetime(_Members):
    value: Annotated[str, Field(alias="$datetime")]


class WrappedObject(_Members):
    value: Annotated[dict[str, ValueJson], Field(alias="$object")]


class WrappedOpaque(_Members):
    value: Annotated[OpaqueJson, Field(alias="$opaque")]


_NO_WRAPPER: dict[str, Any] = {"not": {"minProperties": 1, "maxProperties": 1, "propertyNames": {"pattern": r"^\$"}}}
ValueJson = TypeAliasType(
    "ValueJson",
    Annotated[
        "bool | float | str | list[ValueJson] | Annotated[dict[str, ValueJson], Field(json_schema_extra=_NO_WRAPPER)]"
        " | WrappedInteger | WrappedFloat | WrappedDatetime | WrappedObject | WrappedOpaque | None",
        Field(description="JSON. An object with one member whose name starts with $ is one of these wrappers."),
    ],
)
# Drivers send values in the same form, so the standard-library `decode` reads it. The types above only describe it.
_Value = Annotated[Any, PlainValidator(decode, json_schema_input_type=ValueJson)]
_Incidental = Annotated[bool, Field(description="It depends on timing, so comparisons leave it out.")]


def _plausible(seconds: float) -> float:
    if seconds >= 1e9:
        raise ValueError("this is not a number of seconds")
    return seconds


_Seconds = Annotated[NonNegativeFloat, AfterValidator(_plausible)]


class ContextJson(_Members):
    attributes: dict[str, _Value]
    targeting_key: NotRequired[str]


class RequestJson(_Members):
    flag: str
    type: FlagType
    via: Via
    style: Style
    default: NotRequired[Annotated[_Value, Field(default=None)]]
    context: NotRequired[Annotated[ContextJson, _built_as(Context)]]
    tamper: NotRequired[
        Annotated[bool, Field(description="The returned structure was changed in place after it was recorded.")]
    ]


class EvaluationJson(_Members):
    record: Literal["evaluation"]
    request: Annotated[RequestJson, _built_as(Request)]
    value: NotRequired[_Value]
    variant: NotRequired[_Value]
    reason: NotRequired[_Value]
    error_code: NotRequired[_Value]
    error_message: NotRequired[_Value]
    metadata: NotRequired[_Value]
    raised: NotRequired[Annotated[str, Field(description="An exception that escaped.")]]
    altered: NotRequired[
        Annotated[tuple[str, ...], Field(strict=False, description="The arguments that the call changed.")]
    ]
    incidental: NotRequired[_Incidental]


class EventJson(_Members):
    record: Literal["event"]
    kind: EventKind
    source: Literal["provider", "sdk", "replay"]
    sequence: Annotated[int, Field(description="Orders a scenario's events.")]
    at: Annotated[_Seconds, Field(description="Seconds since the provider was built.")]
    flags_changed: NotRequired[_Value]
    message: NotRequired[_Value]
    error_code: NotRequired[_Value]
    metadata: NotRequired[_Value]
    incidental: NotRequired[_Incidental]


class CallJson(_Members):
    record: Literal["call"]
    name: Annotated[str, Field(description="Such as initialize or shutdown.")]
    seconds: _Seconds
    result: NotRequired[_Value]
    raised: NotRequired[str]
    error_code: NotRequired[str]
    incidental: NotRequired[_Incidental]


ObservationAttachment = Annotated[
    Annotated[EvaluationJson, _built_as(Evaluation)]
    | Annotated[EventJson, _built_as(Event)]
    | Annotated[CallJson, _built_as(Call)],
    Field(
        discriminator="record",
        description="Observation attachment.\n\n"
        "The body of application/vnd.provider-tck.observation.v1+json. A member that would be null is left out.",
    ),
]


class FailureFacts(BaseModel):
    """One failure. Empty members are left out."""

    model_config = _tolerant("symptom", "harm")

    symptom: str = Field(description="From a closed list, which a later release may extend.", examples=["old-answer"])
    harm: Harm
    subject: str = Field("", description="What the symptom is about, such as a kind of event.")
    said: str = Field("", description="The provider's own words.")
    detail: str = Field("", description="What may differ between failures of one cause.")
    circumstances: tuple[str, ...] = Field((), description="What was unusual at the time.")
    request: Annotated[RequestJson, _built_as(Request)] | SkipJsonSchema[None] = None
    asked: str = ""
    expected: str = ""
    observed: str = ""
    place: str = Field("", description="Where an observed structure differs from the expected one.")
    frames: tuple[str, ...] = Field((), description="The provider's, outermost first.")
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

    # These four are for other readers. We work them out from the pickle and the declaration, and take nobody's word.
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
    missing_flags: tuple[str, ...] = Field(default=(), description="Why it was not tested.")
    repeated_because: OptionalText = Field(default=None, description="Why an attempt that failed was excused.")
    base_context_added: bool = Field(
        default=False, description="It meant to ask without a context or targeting key, and could not."
    )


_READERS: dict[str, TypeAdapter[Any]] = {
    RUN_MEDIA_TYPE: TypeAdapter(RunFacts),
    SCENARIO_MEDIA_TYPE: TypeAdapter(ScenarioFacts),
    OBSERVATION_MEDIA_TYPE: TypeAdapter(ObservationAttachment),
}
OUR_MEDIA_TYPES = frozenset(_READERS)


class UnknownContent(ValueError):
    """An attachment that is JSON, but not as this release writes it."""


def read_attachment(media_type: str, encoding: str | None, text: str) -> RunFacts | ScenarioFacts | Observation:
    """The content of one of our three. Raises ValueError if it is malformed."""
    if encoding == "BASE64":
        text = base64.b64decode(text).decode()
    try:
        content: RunFacts | ScenarioFacts | Observation = _READERS[media_type].validate_python(parse_line(text))
    except ValidationError as error:
        raise UnknownContent(first_error(error)) from None
    return content
