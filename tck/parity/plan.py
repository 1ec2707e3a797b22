"""The model of a plan: the population, the flags, and how much difference is tolerated."""

from __future__ import annotations

import math
from collections import Counter
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from tck.core.values import FlagType, parse, show, snapshot, type_of
from tck.files.models import StrictModel
from tck.parity.sample import MAX_SUBJECTS, MAX_VALUES, label_of

Share = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[float, Field(ge=0, le=1e15)]
Name = Annotated[str, Field(min_length=1)]
Figure = Literal["evaluated", "split", "share", "displaced", "zero-weight", "resolved", "unstable", "changed"]


class PopulationSource(StrictModel):
    size: Annotated[int, Field(ge=1, le=MAX_SUBJECTS)] | None = None
    file: Name | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.size is None) == (self.file is None):
            raise ValueError("give either size or file")
        return self


class Tolerance(StrictModel):
    """The width of a band. By default it is `sigmas` standard deviations of the sampling error."""

    sigmas: Annotated[float, Field(ge=1, le=10)] = 4
    absolute: Annotated[float, Field(ge=0, lt=1)] | None = None
    relative: Annotated[float, Field(ge=0, le=1)] | None = None
    ratio: Annotated[list[Amount], Field(min_length=2, max_length=2)] | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.ratio and (self.absolute is not None or self.relative is not None):
            raise ValueError("give ratio, or absolute and relative, but not both")
        if self.ratio and not self.ratio[0] <= 1 <= self.ratio[1]:
            raise ValueError("ratio is [low, high] with 1 between them, such as [0.9, 1.1]")
        return self


class Sentinel(StrictModel):
    figure: Figure
    value: Any = None
    floor: Amount | None = None
    ceiling: Amount | None = None
    note: str | None = None

    @model_validator(mode="after")
    def _can_fail_and_pass(self) -> Self:
        limits = [limit for limit in (self.floor, self.ceiling) if limit is not None]
        if not limits:
            raise ValueError("give a floor or a ceiling")
        if limits != sorted(limits):
            raise ValueError("the floor is above the ceiling")
        if self.figure != "evaluated" and limits[-1] > 1:
            raise ValueError(f"{self.figure} is a fraction between 0 and 1, so write 0.05 for 5%")
        if self.figure == "split":
            raise ValueError('the figure "split" takes no sentinel')
        if (self.figure == "share") != (self.value is not None):
            raise ValueError('the figure "share" needs a value, and no other takes one')
        return self


class Rollout(StrictModel):
    flag: Name
    type: FlagType
    default: Any
    weights: Annotated[dict[str, Amount], Field(max_length=MAX_VALUES)] | None = None
    band: Tolerance = Tolerance()
    max_displaced: Share | None = None
    sentinel: list[Sentinel] = Field(default=[])

    @model_validator(mode="before")
    @classmethod
    def _explain_toml(cls, data: Any) -> Any:
        weights = data.get("weights") if isinstance(data, dict) else None
        if isinstance(weights, dict) and any(isinstance(weight, dict) for weight in weights.values()):
            raise ValueError('in weights, a value with a dot needs quotes, as in "0.5" = 10')
        return data

    @model_validator(mode="after")
    def _values_are_of_the_type(self) -> Self:
        self.typed(self.default)
        for sentinel in self.sentinel:
            if sentinel.value is not None:
                self.typed(sentinel.value)
        if self.shares is not None and len(self.shares) != len(self.weights or ()):
            raise ValueError("two of the weights are for the same value")
        return self

    @cached_property
    def shares(self) -> dict[str, float] | None:
        """The weights as fractions, by the value's label."""
        if self.weights is None:
            return None
        if not (total := math.fsum(self.weights.values())):
            raise ValueError("at least one weight must be more than 0")
        return {label_of(parse(text, self.type)): weight / total for text, weight in self.weights.items()}

    def typed(self, value: Any) -> Any:
        if self.type == "float" and type(value) is int and abs(value) < 2**63:
            return float(value)
        if type_of(value := snapshot(value)) != self.type:
            raise ValueError(f"{show(value)} is not of type {self.type}")
        return value


class Plan(StrictModel):
    flags: Name | None = None
    population: PopulationSource
    rollout: Annotated[list[Rollout], Field(min_length=1)]

    @model_validator(mode="before")
    @classmethod
    def _explain_toml(cls, data: dict[str, Any]) -> Any:
        rollouts = data.get("rollout")
        if isinstance(rollouts, dict):
            raise ValueError("write [[rollout]], with two brackets")
        tables = [data.get("population"), *(rollouts if isinstance(rollouts, list) else ())]
        if any(isinstance(table, dict) and "flags" in table for table in tables):
            raise ValueError("flags belongs at the top of the plan, above the first table")
        return data

    @model_validator(mode="after")
    def _each_flag_once(self) -> Self:
        flag, count = Counter(rollout.flag for rollout in self.rollout).most_common(1)[0]
        if count > 1:
            raise ValueError(f"the flag {show(flag)} has {count} rollouts")
        return self
