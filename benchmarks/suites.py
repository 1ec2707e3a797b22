"""Suites of any size, made of copies of the core."""

from __future__ import annotations

import shutil
from pathlib import Path

from benchmarks.harness import ROOT


def copies_of_core(suite: Path, copies: int) -> Path:
    """No two files are alike, so each has to be compiled."""
    for feature in (ROOT / "features/core").glob("*.feature"):
        for copy in range(copies):
            path = suite / f"gherkin/{copy}/{feature.name}"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{feature.read_text(encoding='utf-8')}# Copy {copy}\n", encoding="utf-8")
    (suite / "flags").mkdir()
    shutil.copy(ROOT / "features/flags/canonical.json", suite / "flags/canonical-flags.json")
    return suite
