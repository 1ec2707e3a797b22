"""Provides the subjects of a rollout: generated ones, or the rows of a user's CSV file."""

from __future__ import annotations

import hashlib
from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tck.core.errors import SetupError
from tck.core.flags import TARGETING_KEY
from tck.core.observations import Context
from tck.files.tables import open_table
from tck.parity.sample import MAX_SUBJECTS

# Stored gold relies on the keys being the same in every release. Other keys would need another name.
_GENERATED = "generated-1"


@dataclass(frozen=True)
class Population:
    """The subjects, as contexts. `digest` identifies their keys and their order.

    Generated populations share one digest, since each is the start of every larger one.
    """

    size: int
    digest: str = _GENERATED
    file: str | None = None

    def __iter__(self) -> Iterator[Context]:
        if self.file is None:
            return map(Context, map(_generated_key, range(self.size)))
        return (context for _, context in _read(Path(self.file)))


def survey(path: Path) -> Population:
    """Counts and checks the subjects in a CSV file, so that a mistake in it is found before anything starts."""
    if path.exists() and not path.is_file() and not path.is_dir():
        raise SetupError(f"{path} is read more than once, so it must be a file.")
    digest, size = hashlib.sha256(), 0
    # Eight bytes a subject, where a set of keys would take a hundred.
    hashes = [array("q") for _ in range(256)]
    for size, (_, context) in enumerate(_read(path), 1):
        if size > MAX_SUBJECTS:
            raise SetupError(f"{path} has more than the limit of {MAX_SUBJECTS:,} subjects.")
        digest.update(f"{context.targeting_key}\0".encode())
        hashed = hash(context.targeting_key)
        hashes[hashed % 256].append(hashed)
    if not size:
        raise SetupError(f"{path} has a header and no subjects.")
    if repeated := {hashed for bucket in hashes for hashed, count in Counter(bucket).items() if count > 1}:
        _refuse_repeats(path, repeated)
    return Population(size, f"sha256:{digest.hexdigest()}", str(path.resolve()))


def _read(path: Path) -> Iterator[tuple[int, Context]]:
    with open_table(path) as table:
        table.require(TARGETING_KEY)
        for row in table:
            context = table.context(row)
            if context.targeting_key is None:
                raise table.error(row, f"the {TARGETING_KEY} is empty")
            yield row.line, context


def _refuse_repeats(path: Path, hashes: set[int]) -> None:
    first_lines: dict[str | None, int] = {}
    for line, context in _read(path):
        key = context.targeting_key
        if hash(key) in hashes and (first := first_lines.setdefault(key, line)) != line:
            hint = "Remove the repeats: they would make the sample look larger than it is."
            raise SetupError(f"{path}:{line}: this {TARGETING_KEY} is also on line {first}.", hint)


def _generated_key(number: int) -> str:
    """Generates a key in one of five realistic shapes, since a weak hash may do well on one and badly on another."""
    serial, shape = divmod(number, 5)
    if shape == 0:
        return f"user-{serial}"
    if shape == 1:
        return str(100_000 + serial)
    noise = hashlib.blake2s(str(number).encode(), digest_size=16).hexdigest()
    if shape == 2:
        return f"{noise[:8]}-{noise[8:12]}-4{noise[13:16]}-a{noise[17:20]}-{noise[20:]}"
    return f"{noise[:5]}.{serial}@example.com" if shape == 3 else f"ORG{serial % 97}:{noise[:6].upper()}_{serial}"
