"""The base of the gates' settings and stored files."""

from __future__ import annotations

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from tck.core.errors import suggest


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
