"""What `tck run --discover` prints."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import Any

from tck.core.errors import Exit
from tck.judges.discovery import Discovery
from tck.operations.discover import Discovered
from tck.output.document import Block, Heading, Items, Line, Verbatim
from tck.report import summary


def discovery_document(found: Sequence[Discovered]) -> Iterator[Block]:
    for one in found:
        report, discovery = one.run.report, one.discovery
        if report is None or discovery is None:
            yield from (Heading(one.run.name), Line("The run did not finish.", "bad"))
            continue
        yield from summary.identity(report)
        if why := _why_no_draft(discovery):
            yield from summary.failures(discovery.broken)
            yield from summary.not_tested(report)
            yield Line(f"Cannot tell: {why} Mend that first.", "doubt")
            continue
        if discovery.rejected:
            yield from (Heading("Left out", 2), Items([f"{tag}: {why}" for tag, why in discovery.rejected.items()]))
            yield Line('Where that is a bug and not a choice, say so: KnownDeviation("…", capability="@…").')
        yield from summary.not_tested(report)
        yield from (Heading(f"Paste this into {one.run.target}", 2), Verbatim(as_arguments(discovery)))
        if discovery.deviations:
            yield Line("Each deviation is a failure. Fix what you can, and put the others in your own words.")
        if report.facts:
            seconds = report.facts.timeouts["event"]
            yield Line(f"Events and changes were given {seconds:g} s. If yours take longer, set timeouts=.", "quiet")


def _why_no_draft(discovery: Discovery) -> str | None:
    if discovery.too_little:
        return discovery.too_little.sentence("had answers")
    return "nearly every mandatory scenario fails." if discovery.broken else None


def as_arguments(discovery: Discovery) -> str:
    lines = [f'    "{tag}",' + (f"  # {caveat}" if caveat else "") for tag, caveat in discovery.declared.items()]
    lines = ["capabilities={", *lines, "},"] if lines else ["capabilities=set(),"]
    if discovery.deviations:
        lines.append("known_deviations=[")
        for deviation in discovery.deviations:
            lines += [
                "    KnownDeviation(",
                f"        {json.dumps(deviation.summary, ensure_ascii=False)},",
                "        scenarios=[",
            ]
            lines += [*(f'            "{id}",' for id in deviation.scenarios), "        ],", "    ),"]
        lines.append("],")
    return "\n".join(lines)


def discovery_json(found: Sequence[Discovered]) -> dict[str, Any]:
    exit = int(Exit.worst(one.exit_code for one in found))
    return {"version": 1, "exit": exit, "adoptions": [_adoption_json(one) for one in found]}


def _adoption_json(one: Discovered) -> dict[str, Any]:
    discovery = one.discovery or Discovery({}, {}, ())
    return {
        "name": one.run.name,
        "exit": int(one.exit_code),
        "error": one.run.error and str(one.run.error),
        "capabilities": list(discovery.declared),
        "leftOut": [{"capability": tag, "reason": why} for tag, why in discovery.rejected.items()],
        "deviations": [{"summary": d.summary, "scenarios": list(d.scenarios)} for d in discovery.deviations],
        "source": as_arguments(discovery) if one.exit_code is Exit.HOLDS else None,
    }
