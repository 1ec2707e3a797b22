"""Our attachments on the run and on each scenario. Reports from other tools have none."""

from __future__ import annotations

import base64

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from tck.core.observations import Observation, observation_from_json
from tck.files.lines import parse_line
from tck.report.messages import first_error
from tck.report.protocol import OBSERVATION_MEDIA_TYPE, RUN_MEDIA_TYPE


class _Open(BaseModel):
    """A later release may add members."""

    model_config = ConfigDict(frozen=True, extra="ignore", alias_generator=to_camel, allow_inf_nan=False)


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


class ScenarioFacts(_Open):
    """The attachment also has the id, the fingerprint and the missing capabilities. We work those out ourselves."""

    missing_flags: tuple[str, ...] = ()
    base_context_added: bool = False
    repeated_because: str | None = None


def read_attachment(media_type: str, encoding: str | None, text: str) -> RunFacts | ScenarioFacts | Observation:
    """The content of one of our three. Raises ValueError if it is malformed."""
    if encoding == "BASE64":
        text = base64.b64decode(text).decode()
    data = parse_line(text)
    if media_type == OBSERVATION_MEDIA_TYPE:
        return observation_from_json(data)
    try:
        return RunFacts.model_validate(data) if media_type == RUN_MEDIA_TYPE else ScenarioFacts.model_validate(data)
    except ValidationError as error:
        raise ValueError(first_error(error)) from None
