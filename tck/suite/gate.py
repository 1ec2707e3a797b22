"""The capability gate: a scenario runs only if every capability on it is declared."""

from __future__ import annotations

from collections.abc import Container, Mapping

from tck.core.capabilities import DECLARABLE
from tck.suite.scenarios import Scenario


def capabilities_of(scenario: Scenario, suite_tags: Container[str] = ()) -> tuple[str, ...]:
    """A suite's tags are all capabilities. An extension's other tags gate nothing."""
    if not scenario.is_extension:
        return scenario.tags
    return tuple(tag for tag in scenario.tags if tag in DECLARABLE or tag in suite_tags)


def missing_capabilities(
    scenario: Scenario, declared: Container[str], suite_tags: Container[str] = ()
) -> tuple[str, ...]:
    return tuple(tag for tag in capabilities_of(scenario, suite_tags) if tag not in declared)


def skip_reason(missing: tuple[str, ...], inexpressible: Mapping[str, str], left_out: Mapping[str, str]) -> str:
    """Names every missing tag, and says so where the limit is not the provider's."""

    def why(tag: str) -> str:
        if tag in inexpressible:
            return f"{tag} is beyond the language, which is no choice of the provider's: {inexpressible[tag]}"
        return f"{tag} is not declared" + (f": {left_out[tag]}" if tag in left_out else "")

    return "; ".join(map(why, missing))
