"""Lets plain `behave` parse our feature files. `tck run` uses Gherkin's own parser instead."""

from __future__ import annotations

from behave import parser


class _Parser(parser.Parser):  # type: ignore[misc]
    def action_table(self, line: str) -> bool:
        """Skips the description of an Examples block, which Gherkin allows and behave refuses."""
        is_before_the_table = self.examples is not None and self.table is None
        starts_a_part = any(
            self.match_keyword(part, line.strip()) for part in ("examples", "scenario", "scenario_outline", "rule")
        )
        if is_before_the_table and not starts_a_part and not line.strip().startswith(("|", "@")):
            return True
        return bool(super().action_table(line))


def allow_descriptions_of_examples() -> None:
    parser.Parser = _Parser
