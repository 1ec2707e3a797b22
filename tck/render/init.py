"""What `tck init` prints."""

from __future__ import annotations

import shlex

from tck.operations.init import WORKFLOW, Started
from tck.output.document import Block, Line, Verbatim


def init_document(started: Started) -> list[Block]:
    blocks: list[Block] = [Line(f"Kept {path}") for path in started.kept]
    blocks += [Line(f"Wrote {path}", "good") for path in started.written]
    if started.unknown_action:
        blocks.append(
            Line(f"In {WORKFLOW}, replace {started.unknown_action} with where you get provider-tck.", "doubt")
        )
    if started.kept:
        return blocks
    run = shlex.join(["tck", "run", str(started.target)])
    commands = [*filter(None, [started.needs]), f"{run} --discover", f"{run} --expect-deviations --report-dir reports"]
    return [
        *blocks,
        Line("It runs as it is, on a published provider. Put yours in its place, and paste what --discover prints:"),
        Verbatim("\n".join(commands)),
    ]
