"""Files in formats of our own, which all have a version."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tck.core.errors import SetupError
from tck.core.values import show
from tck.files.documents import Model, parse_json, validated
from tck.files.text import MEGABYTE, read_text

VERSION = 1


def read_stored(path: Path, model: type[Model], what: str, hint: str) -> Model:
    """`what` names the kind of file, and `hint` says how one is made."""
    text = read_text(path, 64 * MEGABYTE)
    if re.search(r"^<{7} ", text, re.MULTILINE):
        raise SetupError(f"{path} has an unresolved merge conflict.", hint)
    data = parse_json(text, path)
    if not isinstance(data, dict) or "version" not in data:
        raise SetupError(f"{path} is not {what}.", hint)
    refuse_unknown_version(data, path)
    if data.keys().isdisjoint(model.model_fields.keys() - {"version"}):
        raise SetupError(f"{path} is not {what}.", hint)
    return validated(model, data, path)


def refuse_unknown_version(document: Mapping[str, Any], name: object) -> None:
    """A file that people write by hand may leave its version out."""
    if (version := document.get("version", VERSION)) != VERSION or version is True:
        message = f"{name} has version {show(version, 20)}, and this provider-tck reads version {VERSION}."
        raise SetupError(message, "Upgrade provider-tck, or make the file again for this one.")
