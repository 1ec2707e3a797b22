"""Caches which scenarios each adoption failed, for `--last-failed`."""

from __future__ import annotations

import contextlib
import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from tck.core.targets import names_a_file, split_target
from tck.files.outputs import cache_folder


def read(target: str, name: str) -> set[str]:
    with contextlib.suppress(OSError, RuntimeError, ValueError):
        return set(_file(target, name).read_text(encoding="utf-8").split())
    return set()


def update(target: str, name: str, ran: Iterable[str], failed: Iterable[str]) -> None:
    """Records a run's results. A scenario that failed earlier and did not run this time stays in the list."""
    before = read(target, name)
    if (now := before.difference(ran).union(failed)) != before:
        with contextlib.suppress(OSError, RuntimeError):
            (file := _file(target, name)).parent.mkdir(parents=True, exist_ok=True)
            file.write_text("\n".join(sorted(now)), encoding="utf-8") if now else file.unlink()


def _file(target: str, name: str) -> Path:
    source = split_target(target)[0]
    place = Path(source).resolve() if names_a_file(source) else Path.cwd() / source
    key = hashlib.sha256(os.fsencode(f"{place}:{name}")).hexdigest()[:24]
    return cache_folder(os.environ) / "last-failed-v1" / key
