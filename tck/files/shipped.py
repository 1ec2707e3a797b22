"""The data that comes with the package."""

from __future__ import annotations

import functools
from pathlib import Path

import tck.features
from tck.core.flags import FlagSet
from tck.files.documents import read_flags

FEATURES = Path(tck.features.__file__).parent
CANONICAL_FLAGS = FEATURES / "flags/canonical.json"


@functools.cache
def canonical_flags() -> FlagSet:
    return read_flags(CANONICAL_FLAGS)
