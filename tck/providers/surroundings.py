"""Chooses the surroundings in which scenarios run a provider: a time zone, a locale and Go's race detector.

CI machines have UTC and a plain locale, which hide the bugs that depend on either.
"""

from __future__ import annotations

import contextlib
import locale
import os
import time
import zoneinfo
from collections.abc import Container, Iterator, Mapping
from pathlib import Path

from tck.core.errors import SetupError

VARIABLE = "TCK_SURROUNDINGS"
TIME_ZONE, LOCALE, RACE_DETECTOR = NAMES = "time-zone", "locale", "race-detector"
# It is no whole number of hours from UTC, and has summer time. Being behind, it turns a misread deadline into a wait.
ZONE = "America/St_Johns"
# Turkish has both a decimal comma and a dotless i.
LANGUAGE, COUNTRY = "tr", "TR"
_NUMBERS = {"decimal_point": ",", "thousands_sep": ".", "grouping": [3, 3, 0]}


def wanted_in(env: Mapping[str, str]) -> frozenset[str]:
    """Returns the surroundings that TCK_SURROUNDINGS names, or all, without a time zone that cannot be set here."""
    text = env.get(VARIABLE, "").strip()
    names = set() if text == "none" else set(text.replace(",", " ").split() or NAMES)
    if unknown := names.difference(NAMES):
        hint = f'Write "none", or any of {", ".join(NAMES)}, separated by commas.'
        raise SetupError(f"{VARIABLE} names {min(unknown)!r}, which is unknown.", hint)
    has_zone = hasattr(time, "tzset") and any(Path(folder, ZONE).is_file() for folder in zoneinfo.TZPATH)
    return frozenset(names if has_zone else names - {TIME_ZONE})


def described(names: Container[str], language: str) -> dict[str, str]:
    """Says what each of these surroundings means for a provider in that language."""
    texts = {
        TIME_ZONE: f"TZ={ZONE}",
        LOCALE: "a decimal comma in locale.localeconv()"
        if language == "python"
        else f"the locale {LANGUAGE}-{COUNTRY}",
        RACE_DETECTOR: "go build -race",
    }
    return {name: text for name, text in texts.items() if name in names}


@contextlib.contextmanager
def in_this_process(names: Container[str]) -> Iterator[None]:
    """Gives this process the time zone and the locale, if they are named."""
    with contextlib.ExitStack() as undo:
        if TIME_ZONE in names:
            undo.callback(_set_zone, os.environ.get("TZ"))
            _set_zone(ZONE)
        if LOCALE in names:
            # Few machines have such a locale installed. The functions of `locale` all read their conventions here.
            undo.callback(setattr, locale, "localeconv", conventions := locale.localeconv)
            setattr(locale, "localeconv", lambda: {**conventions(), **_NUMBERS})  # noqa: B010
        yield


def _set_zone(zone: str | None) -> None:
    if zone is None:
        os.environ.pop("TZ", None)
    else:
        os.environ["TZ"] = zone
    time.tzset()
