"""The releases of every suite that we know, ours and the official ones, by the hashes of their files."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass

from tck.files.documents import FEATURES, read_json, to_json
from tck.files.outputs import write_whole
from tck.files.text import normalised

LEDGER = FEATURES / "ledger.json"
OFFICIAL = "official"


@dataclass(frozen=True)
class Release:
    """`revisions` are the values of `specRevision` that name it, and `files` maps uris to `source_hash`."""

    suite: str
    name: str | None
    revisions: list[str]
    files: Mapping[str, str]


def source_hash(text: str) -> str:
    return hashlib.sha256(normalised(text).encode("utf-8", "surrogatepass")).hexdigest()


@functools.cache
def releases() -> tuple[Release, ...]:
    return tuple(Release(**release) for release in read_json(LEDGER)["releases"])


def record(*new: Release) -> None:
    """Add those that are not there yet. Entries are never removed: old reports must still verify."""
    kept = [*releases(), *(release for release in new if release not in releases())]
    write_whole(LEDGER, to_json({"version": 1, "releases": [asdict(release) for release in kept]}))
    releases.cache_clear()
