"""Writes a suite to a folder, from which this tool and later ones run it under its own revision."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

import tck.schemas
from tck.core.errors import SetupError
from tck.files.documents import to_json
from tck.files.outputs import write_whole
from tck.files.text import read_text
from tck.suite.loading import EXTRA_FLAG_FILE, FLAG_FILE, OUR_SUITES, REVISION_FILE, Suite
from tck.suite.parsing import FeatureFile


def export_suite(suite: Suite, extensions: Sequence[FeatureFile], folder: Path) -> list[Path]:
    """Writes the suite in the official layout, with the schemas and the control API. It overwrites no edited file."""
    texts = {FLAG_FILE: to_json(suite.flags.to_flagd())}
    if suite.extra_flags:
        texts[EXTRA_FLAG_FILE] = to_json(suite.extra_flags.to_flagd())
    if suite.name in OUR_SUITES:
        texts[REVISION_FILE] = to_json(
            {"version": 1, "revision": suite.revision, "name": suite.release.name, "grades": suite.release.grades}
        )
    texts |= {re.sub("^core/", "gherkin/", file.uri): file.text for file in (*suite.files, *extensions)}
    for schema in sorted(Path(tck.schemas.__file__).parent.glob("*.json")):
        texts[f"schemas/{schema.name}"] = read_text(schema)
    files = {folder / name: text for name, text in texts.items()}
    for path, text in files.items():
        if path.is_file() and path.read_bytes() != text.encode():
            raise SetupError(f"{path} is there already, with other content.", "Export to an empty folder.")
    for path, text in files.items():
        write_whole(path, text)
    return list(files)
