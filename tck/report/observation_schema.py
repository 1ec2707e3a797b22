"""Describes an observation's JSON, for `schemas/`. `tck.core.observations` writes and reads it."""

from __future__ import annotations

from typing import Annotated, Any, Literal, NotRequired

from pydantic import ConfigDict, Field, NonNegativeFloat
from pydantic.alias_generators import to_camel
from typing_extensions import TypeAliasType, TypedDict  # Before Python 3.12, pydantic accepts no other.

from tck.core.observations import EventKind, Style, Via
from tck.core.values import FlagType


class _Members(TypedDict):
    __pydantic_config__ = ConfigDict(  # type: ignore[misc]
        alias_generator=to_camel, json_schema_extra={"additionalProperties": False}
    )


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
_Incidental = Annotated[bool, Field(description="It depends on timing, so comparisons leave it out.")]


class ContextJson(_Members):
    attributes: dict[str, ValueJson]
    targeting_key: NotRequired[str]


class RequestJson(_Members):
    flag: str
    type: FlagType
    via: Via
    style: Style
    default: NotRequired[Annotated[ValueJson, Field(default=None)]]
    context: NotRequired[ContextJson]
    tamper: NotRequired[
        Annotated[bool, Field(description="The returned structure was changed in place after it was recorded.")]
    ]


class EvaluationJson(_Members):
    record: Literal["evaluation"]
    request: RequestJson
    value: NotRequired[ValueJson]
    variant: NotRequired[ValueJson]
    reason: NotRequired[ValueJson]
    error_code: NotRequired[ValueJson]
    error_message: NotRequired[ValueJson]
    metadata: NotRequired[ValueJson]
    raised: NotRequired[Annotated[str, Field(description="An exception that escaped.")]]
    altered: NotRequired[Annotated[tuple[str, ...], Field(description="The arguments that the call changed.")]]
    incidental: NotRequired[_Incidental]


class EventJson(_Members):
    record: Literal["event"]
    kind: EventKind
    source: Literal["provider", "sdk", "replay"]
    sequence: Annotated[int, Field(description="Orders a scenario's events.")]
    at: Annotated[NonNegativeFloat, Field(description="Seconds since the provider was built.")]
    flags_changed: NotRequired[ValueJson]
    message: NotRequired[ValueJson]
    error_code: NotRequired[ValueJson]
    metadata: NotRequired[ValueJson]
    incidental: NotRequired[_Incidental]


class CallJson(_Members):
    record: Literal["call"]
    name: Annotated[str, Field(description="Such as initialize or shutdown.")]
    seconds: NonNegativeFloat
    result: NotRequired[ValueJson]
    raised: NotRequired[str]
    error_code: NotRequired[str]
    unexamined: NotRequired[Annotated[tuple[str, ...], Field(description="What a search for leaks could not see.")]]
    incidental: NotRequired[_Incidental]


ObservationJson = Annotated[
    EvaluationJson | EventJson | CallJson,
    Field(
        discriminator="record",
        description="Observation attachment.\n\n"
        "The body of application/vnd.provider-tck.observation.v1+json. A member that would be null is left out.",
    ),
]
