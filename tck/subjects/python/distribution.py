"""Finds the version of the distribution that holds a class."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit


def version_holding(cls: type) -> str | None:
    """By its file, since many providers share the `openfeature` package. None for a class in a loose script."""
    module = sys.modules.get(cls.__module__)
    if not (name := getattr(module, "__file__", None)):
        return None
    from importlib import metadata

    file = Path(name).resolve()
    roots = [root for root in (Path(entry).resolve() for entry in sys.path) if file.is_relative_to(root)]
    for root in roots:
        entry = f"\n{file.relative_to(root).as_posix()},"
        for distribution in metadata.distributions(path=[str(root)]):
            if entry in f"\n{distribution.read_text('RECORD') or ''}":
                return distribution.version
    if not getattr(module, "__package__", None) or {"site-packages", "tests", "test"} & set(file.parts):
        return None
    editable = {
        folder: d for d in metadata.distributions() if (folder := _editable_folder(d.read_text("direct_url.json")))
    }
    nearest = next((folder for folder in file.parents if folder in editable), None)
    return editable[nearest].version if nearest else None


def _editable_folder(direct_url: str | None) -> Path | None:
    try:
        origin = json.loads(direct_url or "")
        return Path(unquote(urlsplit(origin["url"]).path)).resolve() if origin["dir_info"]["editable"] else None
    except (ValueError, KeyError, TypeError):
        return None
