"""`tck show` as JSON. schemas/show.schema.json describes it."""

from __future__ import annotations

from collections import Counter
from typing import Any

from tck.files.documents import to_json
from tck.report.report import Outcome, tally
from tck.show.matrix import Group, Matrix, Row
from tck.show.reports import Shown, ShownReports


def show_json(showing: ShownReports) -> str:
    """Each list called `cells` has an item for each report, in order."""
    matrix = showing.matrix
    return to_json(
        {
            "version": 1,
            "exit": int(showing.exit_code),
            "reports": list(map(_report, showing.reports)),
            "capabilities": list(map(_capability, matrix.groups)),
            "scenarios": [_scenario(row, matrix) for row in matrix.rows],
        }
    )


def _report(shown: Shown) -> dict[str, Any]:
    verification = shown.verification
    return {
        "name": shown.label,
        "path": str(verification.path),
        "verification": str(shown.standing),
        "error": shown.error and str(shown.error),
        "problems": [
            {"code": str(p.code), "message": p.message, "in": "envelope" if p.in_envelope else "stream", "line": p.line}
            for p in verification.problems
        ],
        "suite": verification.suite,
        "envelope": verification.envelope and verification.envelope.to_json(),
        "tally": verification.report and _counts(tally(verification.report.results)),
    }


def _capability(group: Group) -> dict[str, Any]:
    cells = [{"state": str(c.state), "withheld": c.withheld, "tally": _counts(c.counts)} for c in group.cells]
    return {"name": group.name, "cells": cells}


def _scenario(row: Row, matrix: Matrix) -> dict[str, Any]:
    scenario = row.scenario
    return {
        "id": scenario.id,
        "fingerprint": scenario.fingerprint,
        "name": scenario.name,
        "tags": list(scenario.tags),
        "requirements": list(scenario.requirements),
        "cells": [
            {"state": str(state), "message": row.results[column].message if column in row.results else None}
            for column, state in enumerate(matrix.states(row))
        ],
    }


def _counts(counts: Counter[Outcome]) -> dict[str, int]:
    return {str(outcome): counts[outcome] for outcome in Outcome}
