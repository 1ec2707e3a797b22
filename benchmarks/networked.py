"""What a server costs: the core suite over a socket, start-up included, against the same suite in one process."""

from __future__ import annotations

from collections.abc import Iterator

from benchmarks.harness import TCK, Figure, process, side_by_side


def _core(target: str) -> float:
    return process(TCK, "run", target, "--suite", "core", "--expect-deviations").seconds


def figures() -> Iterator[Figure]:
    yield side_by_side(
        "core suite, OFREP provider on Embedded against the in-process reference",
        lambda: _core("examples/ofrep.py"),
        lambda: _core("tck.reference:in_process"),
        limit=4,
    )
