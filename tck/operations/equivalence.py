"""`tck equivalence`: capture each stack in turn, store the captures, and ask the judge."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from tck.core.errors import SetupError
from tck.files.allow_list import read_allow_list
from tck.files.captures import read_capture, write_capture
from tck.files.fixtures import read_fixtures
from tck.files.outputs import Kind, check_output, write_whole
from tck.judges.difference.captures import Equivalence, judge_equivalence
from tck.model.captures import Capture
from tck.operations.capture import LiveStack, capture_stack, refuse_inside_fixtures, stacks_in
from tck.output.progress import Meter
from tck.worker.pool import Crew

DIFF_JSON, DIFF_MARKDOWN = "diff.json", "diff.md"


def equivalence(
    stacks: Sequence[str], fixtures: Path, out: Path, *, allow: Path | None, redact: bool, meter: Meter
) -> Equivalence:
    """A stack is a target, or a saved capture's path. They take turns, since two may share a backend."""
    refuse_inside_fixtures(out, fixtures, "--out")
    allowances = () if allow is None else read_allow_list(allow)
    with Crew() as crew:
        workers = {n: crew.hire(stack) for n, stack in enumerate(stacks) if not stack.lower().endswith(".json")}
        wanted = read_fixtures(fixtures)
        sources: list[LiveStack | Path] = []
        for position, stack in enumerate(stacks):
            sources += stacks_in(workers[position]) if position in workers else [Path(stack)]
        if len(sources) < 2:
            raise SetupError("It takes two stacks to compare.", "Name another target or a saved capture.")
        saved = {source: read_capture(source) for source in sources if isinstance(source, Path)}
        names = list(_names(sources, saved, out, fixtures))
        for source, name in zip(sources, names, strict=True):
            if not _is_same_file(out / f"{name}.json", source):
                check_output(out / f"{name}.json", "--out", Kind.CAPTURE, is_our_name=True)
        for name in (DIFF_JSON, DIFF_MARKDOWN):
            check_output(out / name, "--out", is_our_name=True)
        # However this run ends, an earlier run's verdict must not pass for its own.
        for stale in (out / DIFF_JSON, out / DIFF_MARKDOWN):
            if stale.is_file():
                write_whole(stale, "") if stale.is_symlink() else stale.unlink()
        captures = []
        for source, name in zip(sources, names, strict=True):
            if isinstance(source, Path):
                captured = saved[source].named(name)
            else:
                captured = capture_stack(crew, replace(source, name=name), wanted, meter)
            captures.append(captured.redacted() if redact else captured)
            if not _is_same_file(out / f"{name}.json", source):
                write_capture(out / f"{name}.json", captures[-1])
    return judge_equivalence(wanted, captures, allowances)


def _names(sources: Sequence[LiveStack | Path], saved: dict[Path, Capture], out: Path, fixtures: Path) -> Iterator[str]:
    """A name for each stack's file. Two releases of a provider often share one, and no input is ever overwritten."""
    taken = {Path(DIFF_JSON).stem}
    live = {source.name.lower() for source in sources if isinstance(source, LiveStack)}
    for source in sources:
        if isinstance(source, Path):
            recorded = saved[source].stack.name
            by_file = recorded.lower() in live | taken or _is_same_file(out / source.name, source)
            wish = re.sub(r"[^\w.-]+", "_", source.stem if by_file else recorded, flags=re.ASCII)[:100].strip(".")
        else:
            wish = source.name
        inputs = [path for path in (*saved, fixtures) if not _is_same_file(path, source)]
        for name in (f"{wish or 'stack'}-{n}".removesuffix("-1") for n in count(1)):
            if name.lower() not in taken and not any(_is_same_file(out / f"{name}.json", path) for path in inputs):
                taken.add(name.lower())
                yield name
                break


def _is_same_file(path: Path, other: object) -> bool:
    return isinstance(other, Path) and path.exists() and path.samefile(other)
