"""Reads the cases that the options of `tck capture` and `tck equivalence` name."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tck.core.errors import SetupError
from tck.equivalence.building import Room
from tck.equivalence.cases import Fixture
from tck.equivalence.fixtures import read_fixtures
from tck.equivalence.generated import NAME, generated_fixture
from tck.equivalence.users import ColumnMapping


@dataclass(frozen=True)
class Inputs:
    flags: Path | None
    contexts: Sequence[Path]
    columns: Sequence[str]
    fixtures: Path | None

    def __post_init__(self) -> None:
        if not self.flags and not self.fixtures:
            raise SetupError("There is nothing to evaluate.", "Give --flags FILE, or --fixtures DIR.")
        if self.contexts and not self.flags:
            raise SetupError("--contexts needs --flags.", 'A fixture names its contexts in "cross".')
        if self.columns and not self.contexts:
            raise SetupError("--column needs --contexts.", 'A fixture maps its columns in "cross".')
        if len({path.name for path in self.contexts}) < len(self.contexts):
            raise SetupError("Two files of --contexts have one name, and findings go by it.", "Rename one.")

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.flags, self.fixtures) if path]

    def read(self) -> list[Fixture]:
        room = Room()
        fixtures = read_fixtures(self.fixtures, room) if self.fixtures else []
        if not self.flags:
            return fixtures
        if any(fixture.name == NAME for fixture in fixtures):
            raise SetupError(f"{self.fixtures} has a fixture called {NAME}, as the cases of --flags are.", "Rename it.")
        try:
            mappings = [ColumnMapping.of(*column.rpartition("=")[::2]) for column in self.columns]
        except ValueError as error:
            raise SetupError(f"--column: {error}.") from None
        return [*fixtures, generated_fixture(self.flags, self.contexts, mappings, room)]
