"""The result of `tck capture`."""

from __future__ import annotations

from typing import Any

from tck.model.captures import OBSTACLES
from tck.operations.capture import CaptureResult
from tck.output.document import EXIT_TONES, Document, Line, counted


def capture_json(result: CaptureResult) -> dict[str, Any]:
    failed = result.answered - result.evidence.answered
    return {
        "version": 1,
        "exit": result.exit_code,
        "stack": result.stack.to_json(),
        "file": result.path and str(result.path),
        "answered": result.answered,
        "resolved": result.resolved,
        **({"generalErrors": failed} if failed else {}),
        "unanswered": result.unanswered,
    }


def capture_document(result: CaptureResult) -> Document:
    name = result.stack.name
    blocks = [
        Line(f"{counted(count, 'case')} not asked: {name} {OBSTACLES[obstacle]}.", "doubt")
        for obstacle, count in result.unanswered.items()
    ]
    if not result.answered:
        return [*blocks, Line("Nothing was answered, so nothing was written.", "doubt")]
    if defaults := result.answered - result.resolved:
        blocks.append(Line(f"{counted(defaults, 'case')} gave an error or only the code default.", "doubt"))
    captured = f"Captured {counted(result.answered, 'case')} of {name} in {result.path}."
    done = captured if result.path else "The earlier file was left as it is."
    return [*blocks, Line(f"{done} {result.evidence.sentence('had answers')}", EXIT_TONES[result.exit_code])]
