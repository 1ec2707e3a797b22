"""Exceptions as text."""

from __future__ import annotations

import traceback
from pathlib import Path

_OUR_PACKAGES = ("tck.", "behave.", "importlib.", "_frozen_importlib", "runpy")


def message_of(error: BaseException) -> str:
    try:
        # The SDK's errors keep their text in an attribute, and may print as nothing.
        return str(getattr(error, "error_message", None) or error)
    except Exception:
        return "(its message cannot be printed)"


def describe(error: BaseException) -> str:
    message = message_of(error)
    return f"{type(error).__name__}: {message}" if message else type(error).__name__


def users_traceback(error: BaseException, *, file_names_only: bool = False) -> str:
    """The traceback without our own frames. Text that may be published names files, not folders."""
    walked = traceback.walk_tb(error.__traceback__)
    theirs = [(f, line) for f, line in walked if not str(f.f_globals.get("__name__")).startswith(_OUR_PACKAGES)]
    frames = traceback.StackSummary.extract(iter(theirs))
    if file_names_only:
        frames = traceback.StackSummary.from_list([(Path(f.filename).name, f.lineno or 0, f.name, "") for f in frames])
    last = "".join(traceback.format_exception_only(error)) if isinstance(error, SyntaxError) else describe(error)
    return ("".join(frames.format()) + last).rstrip()
