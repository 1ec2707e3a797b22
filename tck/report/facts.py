"""Our attachments on the run and on each scenario. Reports from other tools have none."""

from __future__ import annotations

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class _Open(BaseModel):
    """A later release may add members."""

    model_config = ConfigDict(frozen=True, extra="ignore", alias_generator=to_camel)


class DeviationFacts(_Open):
    """What the envelope's deviation at the same position covers, and its patterns that match nothing."""

    ids: tuple[str, ...] = ()
    dormant: tuple[str, ...] = ()
    unmatched: tuple[str, ...] = ()
    intermittent: bool = False


class RunFacts(_Open):
    suite: str
    flags_digest: str | None = None
    partial: bool = False
    timeouts: dict[str, float] = {}
    timeout_scale: float = 1
    base_context_keys: tuple[str, ...] = ()
    inexpressible: dict[str, str] = {}
    left_out: dict[str, str] = {}
    dormant: tuple[str, ...] = ()
    missing_flags: dict[str, str] = {}
    deviations: tuple[DeviationFacts, ...] = ()
