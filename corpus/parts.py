"""Reads a part of the corpus: its table of fixes, and the re-enactments that the table names."""

from __future__ import annotations

import csv
import importlib
import pkgutil
from functools import cached_property
from typing import Literal

from pydantic import BaseModel, ConfigDict

from corpus import ROOT

Kind = Literal[
    "caching",
    "concurrency",
    "configuration",
    "context",
    "diagnostics",
    "error-code",
    "events",
    "hooks",
    "metadata",
    "packaging",
    "reason",
    "reconnection",
    "reply",
    "request",
    "rules",
    "shutdown",
    "startup",
    "type",
    "value",
]
WhyNot = Literal["flagd-rules", "logging", "no-fault", "packaging", "types", "vendor-option", "vendor-telemetry"]
Language = Literal["python", "node", "browser", "go", "java"]


class Fix(BaseModel):
    """A row of fixes.csv."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    repository: str
    commit: str
    date: str
    fault: str
    kind: Kind
    observable: bool
    why_not: WhyNot | Literal[""]
    reenactment: str
    language: Language | Literal[""]


class Part:
    def __init__(self, name: str) -> None:
        self.name = name
        self.package = name.replace("-", "_")
        self.folder = ROOT / "corpus" / self.package

    @cached_property
    def fixes(self) -> list[Fix]:
        with (self.folder / "fixes.csv").open(encoding="utf-8", newline="") as file:
            return [Fix.model_validate(row) for row in csv.DictReader(file)]

    @cached_property
    def languages(self) -> dict[str, Language]:
        """The language of each re-enactment, by name."""
        return {fix.reenactment: fix.language for fix in self.fixes if fix.language}

    @cached_property
    def classes(self) -> dict[str, type]:
        """The re-enactments that are written in Python, by name."""
        names = [module.name for module in pkgutil.iter_modules([str(self.folder)])]
        modules = [importlib.import_module(f"corpus.{self.package}.{name}") for name in names]
        return {
            name: member
            for module in modules
            for name, member in vars(module).items()
            if isinstance(member, type) and "demonstration" in vars(member)
        }


PARTS = {name: Part(name) for name in ("working", "held-out") if Part(name).folder.is_dir()}
