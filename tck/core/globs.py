"""Matches names against users' glob patterns."""

from __future__ import annotations

import functools
import re
from fnmatch import fnmatchcase

from tck.core.errors import SetupError

_MAX_LENGTH = 1000  # fnmatch takes quadratic time to compile a pattern of open brackets.
_WILDCARD = re.compile(r"[*?[]")


def matches_glob(name: str, pattern: str) -> bool:
    """Whether the name is the pattern itself or matches it. Case matters."""
    return name == pattern or (_is_glob(pattern) and fnmatchcase(name, pattern))


@functools.lru_cache(maxsize=1024)
def _is_glob(pattern: str) -> bool:
    is_glob = bool(_WILDCARD.search(pattern))
    if is_glob and len(pattern) > _MAX_LENGTH:
        raise SetupError(f"The pattern {pattern[:40]}… is longer than the limit of {_MAX_LENGTH:,} characters.")
    return is_glob
