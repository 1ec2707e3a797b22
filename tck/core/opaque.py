"""What stands in for a value that cannot, or may not, be held as it is."""

from __future__ import annotations

from dataclasses import dataclass

# The type of a value that was redacted whole. Its text is the kind of value that it was.
HIDDEN = "hidden"
# The texts of a value that cannot be held. The Node.js driver writes the same.
TOO_LARGE, TOO_LONG = "too large to record", "too long to record"
TOO_DEEP, UNPRINTABLE = "circular or nested too deeply", "cannot be printed"


@dataclass(frozen=True)
class Opaque:
    """Stands for a value that is not plain data, such as bytes or a wire type."""

    type: str
    text: str

    @property
    def is_recorded(self) -> bool:
        """If it is not, two different values may look the same."""
        return not self.text.startswith((TOO_LARGE, TOO_LONG, TOO_DEEP, UNPRINTABLE))
