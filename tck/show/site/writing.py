"""Writes the site into its folder. It replaces and removes only what an earlier run wrote, and nobody has edited."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tck.core.errors import SetupError
from tck.files.documents import parse_json
from tck.files.outputs import check_folder, check_output, is_unedited_result, write_whole
from tck.files.text import MEGABYTE, read_text
from tck.show.result import ShownReport
from tck.show.site.building import INDEX, SiteBuilder
from tck.show.site.index import SiteIndex

_MAX_INDEX_BYTES = 256 * MEGABYTE


def write_site(reports: Iterable[ShownReport], folder: Path) -> SiteIndex:
    """Writes nothing if any of its files is in the way."""
    check_folder(folder, "-o")
    earlier = _earlier_addresses(folder / INDEX)
    with tempfile.TemporaryDirectory(prefix="tck-site-") as scratch:
        builder = SiteBuilder(Path(scratch))
        for shown in reports:
            builder.add(shown)
        index = builder.finish()
        for address in builder.files:
            if not _is_inside(folder, address):
                raise SetupError(f"{folder / address} leads out of {folder} through a link.", "Remove that link.")
            if address != INDEX:
                check_output(folder / address, "-o")
        for address, text in builder.files.items():
            write_whole(folder / address, text(), None if address == INDEX else "<!-- {} -->")
    for address in earlier - builder.files.keys():
        if _is_inside(folder, address) and is_unedited_result(path := folder / address):
            path.unlink()
            with contextlib.suppress(OSError):
                os.removedirs(path.parent)
    return index


def _earlier_addresses(path: Path) -> set[str]:
    if not os.path.lexists(path):
        return set()
    with contextlib.suppress(SetupError):
        match parse_json(read_text(path, _MAX_INDEX_BYTES, is_input=False), path):
            case {"version": 1, "exit": _, "providers": list(providers), "unplaced": list()}:
                return set(_addresses_in(providers))
    raise SetupError(f"Writing {path} would overwrite a file that is no site's index.", "Choose another -o.")


def _addresses_in(value: Any) -> Iterator[str]:
    for member in value if isinstance(value, list) else ():
        if isinstance(member, dict):
            yield from (address for name in ("page", "badge") if isinstance(address := member.get(name), str))
            yield from _addresses_in(member.get("releases") or member.get("reports"))


def _is_inside(folder: Path, address: str) -> bool:
    return "\0" not in address and Path(os.path.realpath(folder / address)).is_relative_to(os.path.realpath(folder))
