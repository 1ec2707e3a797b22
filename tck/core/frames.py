"""Extracts the provider's own frames from a traceback, without absolute paths."""

from __future__ import annotations

import functools
import sys
import traceback
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import FrameType

_NOT_THE_PROVIDERS = ("tck.", "behave.", "openfeature.", "__main__")
_STILL_THE_PROVIDERS = ("tck.reference.", "openfeature.contrib.", "openfeature.provider.in_memory_provider")
# The provider's own frames are the outer ones, and the libraries that it calls can add dozens.
_OUTERMOST, _INNERMOST = 5, 2


def frames_of(error: BaseException) -> tuple[str, ...]:
    """Returns the provider's frames, outermost first, followed by those of the exception's cause."""
    walked = list(traceback.walk_tb(error.__traceback__))
    if cause := error.__cause__ or (None if error.__suppress_context__ else error.__context__):
        walked += traceback.walk_tb(cause.__traceback__)
    return providers_frames(walked)


def providers_frames(walked: Iterable[tuple[FrameType, int]]) -> tuple[str, ...]:
    own = ((frame.f_code, str(frame.f_globals.get("__name__")), line) for frame, line in walked if is_providers(frame))
    return tuple(
        dict.fromkeys(f"{_short(code.co_filename, name)}:{line} in {code.co_name}" for code, name, line in own)
    )


def is_providers(frame: FrameType) -> bool:
    """Whether the frame belongs to the provider or its libraries, and not to us, the SDK or Python."""
    module = str(frame.f_globals.get("__name__"))
    if module.startswith(_NOT_THE_PROVIDERS):
        return module.startswith(_STILL_THE_PROVIDERS)
    return module.partition(".")[0] not in sys.stdlib_module_names


@functools.lru_cache(maxsize=1000)
def _short(file: str, module: str) -> str:
    """Returns the path relative to the working folder for an author's file, and otherwise from its top package."""
    path, here = Path(file).absolute(), Path.cwd()
    if path.is_relative_to(here) and here.parent != here and "site-packages" not in path.parts:
        return path.relative_to(here).as_posix()
    depth = module.count(".") + 1 + (path.stem == "__init__")
    return "/".join(path.parts[1:][-depth:])


def frame_lines(frames: Sequence[str]) -> str:
    """Formats frames as lines for a failure's message."""
    if len(frames) > _OUTERMOST + _INNERMOST + 1:
        frames = [*frames[:_OUTERMOST], "…", *frames[-_INNERMOST:]]
    return "".join(f"\n{'at:' if not number else '':<10}{frame}" for number, frame in enumerate(frames))
