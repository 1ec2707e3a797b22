"""Reads TCK_TIMEOUT_SCALE, which multiplies every timeout."""

from __future__ import annotations

import contextlib
import math
import os

from tck.core.errors import SetupError


def timeout_scale() -> float:
    text = os.environ.get("TCK_TIMEOUT_SCALE", "").strip() or "1"
    with contextlib.suppress(ValueError):
        if 0 < (scale := float(text)) < math.inf:
            return scale
    raise SetupError(f"TCK_TIMEOUT_SCALE={text} is not a positive number.", "Use 2 to double every time limit.")
