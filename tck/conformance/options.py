"""Defines the options of a run, and reads their defaults from `[tool.tck]` in pyproject.toml."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tck.core.errors import SetupError, suggest
from tck.core.targets import names_a_file, split_target
from tck.files.documents import read_toml
from tck.files.text import read_text

DEFAULT_TARGET = "conformance.py"

_KINDS = {
    "targets": list,
    "suite": str,
    "steps": list,
    "report-dir": str,
    "expect-deviations": bool,
    "jobs": int,
    "workers": int,
}
_DESCRIPTIONS = {list: "a list of strings", str: "a string", bool: "true or false", int: "a whole number"}
_FILTERS = ("only", "tags", "partial")


@dataclass(frozen=True)
class RunOptions:
    suite: str = "full"
    steps: Sequence[str] = ()
    partial: bool = False
    only: Sequence[str] = ()
    tags: str | None = None
    expect_deviations: bool = False
    keep_output: bool = False
    # Try every capability, whatever the adoption declares.
    discover: bool = False
    # Save what discovery finds in the adoption's declaration file.
    write: bool = False
    last_failed: bool = False
    exit_first: bool = False
    pdb: bool = False
    # Whether a breakpoint gives a prompt, as it always does in a partial run.
    prompts: bool = False
    # With None, the scheduler chooses.
    workers: int | None = None

    @property
    def has_debugger(self) -> bool:
        return self.prompts or (self.partial and not self.discover)


@dataclass(frozen=True)
class Settings:
    """The defaults from `[tool.tck]`. Paths are relative to the working folder."""

    targets: tuple[str, ...] = ()
    suite: str = "full"
    steps: tuple[str, ...] = ()
    report_dir: str | None = None
    expect_deviations: bool = False
    jobs: int = 1
    workers: int | None = None


def read_settings(start: Path) -> Settings:
    """Reads the nearest pyproject.toml in or above `start`. TCK_REPORT_DIR overrides its report-dir."""
    file = next((f for folder in (start, *start.parents) if (f := folder / "pyproject.toml").is_file()), None)
    table = _table_in(file) if file else {}
    root = file.parent if file else start

    def path(given: str) -> str:
        return os.path.relpath(root / given)

    def target(given: str) -> str:
        return path(given) if names_a_file(split_target(given)[0], root) else given

    usual = [os.path.relpath(f) for folder in (start, root) if (f := folder / DEFAULT_TARGET).is_file()]
    suite, report_dir = table.get("suite", "full"), table.get("report-dir")
    return Settings(
        tuple(map(target, table.get("targets", ()))) or tuple(usual[:1]),
        suite if suite in ("full", "core") else path(suite),
        tuple(map(path, table.get("steps", ()))),
        os.environ.get("TCK_REPORT_DIR") or (report_dir and path(report_dir)),
        table.get("expect-deviations", False),
        table.get("jobs", 1),
        table.get("workers"),
    )


def _table_in(file: Path) -> dict[str, Any]:
    # Most projects have no such table, and an error elsewhere in their file should not stop a run.
    if "tck" not in read_text(file).lower():
        return {}
    document = read_toml(file)
    tool = document["tool"] if isinstance(document.get("tool"), dict) else {}
    tools = document["tools"] if isinstance(document.get("tools"), dict) else {}
    for prefix, table in (("", document), ("tool.", tool), ("tools.", tools)):
        for name in table:
            if name.lower().replace("_", "-") in ("tck", "provider-tck") and prefix + name != "tool.tck":
                raise SetupError(f"{file}: [{prefix}{name}] would not be read.", "The table is called [tool.tck].")
    given = tool.get("tck", {})
    if not isinstance(given, dict):
        raise SetupError(f"{file}: tool.tck must be a table.")
    for key in given:
        if "_" in key and key.replace("_", "-") in given:
            raise SetupError(f"{file}: [tool.tck] has both {key} and {key.replace('_', '-')}.", "Keep one of them.")
    return dict(_checked(f"{file}: [tool.tck] {key}", key.replace("_", "-"), value) for key, value in given.items())


def _checked(place: str, key: str, value: Any) -> tuple[str, Any]:
    if key in _FILTERS:
        raise SetupError(f"{place}: a default cannot filter a run.", "Give --partial and filters on the command line.")
    if key not in _KINDS:
        raise SetupError(f"{place} is not a setting.{suggest(key, _KINDS)}", f"There are {', '.join(_KINDS)}.")
    kind = _KINDS[key]
    value = [value] if kind is list and isinstance(value, str) else value
    items = value if isinstance(value, list) else ()
    if type(value) is not kind or not all(isinstance(item, str) for item in items):
        raise SetupError(f"{place} must be {_DESCRIPTIONS[kind]}.")
    return key, value
