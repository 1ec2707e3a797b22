"""Files that one command writes and another reads."""

from __future__ import annotations

import os
import re
from pathlib import Path

from tck.files.documents import Model, parse_json, validated
from tck.files.text import MEGABYTE, read_text
from tck.model.errors import SetupError
from tck.model.values import show


def read_stored(path: Path, model: type[Model], what: str, hint: str) -> Model:
    """`what` names the kind of file, and `hint` says how one is made."""
    text = read_text(path, 64 * MEGABYTE)
    if re.search(r"^<{7} ", text, re.MULTILINE):
        raise SetupError(f"{path} has an unresolved merge conflict.", hint)
    data = parse_json(text, path)
    if not isinstance(data, dict) or "version" not in data:
        raise SetupError(f"{path} is not {what}.", hint)
    if data["version"] != 1 or data["version"] is True:
        message = f"{path} has version {show(data['version'])}, and this provider-tck reads version 1."
        raise SetupError(message, "Upgrade provider-tck, or make the file again with this one.")
    if data.keys().isdisjoint(model.model_fields.keys() - {"version"}):
        raise SetupError(f"{path} is not {what}.", hint)
    return validated(model, data, path)


def refuse_overwriting(output: Path | None, *others: Path | None) -> None:
    if output and os.path.realpath(output) in (os.path.realpath(other) for other in others if other):
        raise SetupError(f"Writing {output} would overwrite another file of this command.", "Choose another name.")
