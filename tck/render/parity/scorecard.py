"""The scorecard as a document and as JSON."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from tck.core.evidence import Verdict
from tck.judges.parity.scorecard import Check, RolloutScore, Scorecard
from tck.operations.parity import ParityResult
from tck.output.document import Block, Document, Heading, Line, Table, counted, verdict_line

DISCLAIMER = "Parity is no part of a conformance claim."


def parity_document(result: ParityResult) -> Document:
    card = result.scorecard
    return [
        Heading(f"Rollout parity: {card.trial.name}"),
        Line(f"{subject_of(card)}. {DISCLAIMER}", "quiet"),
        *(block for rollout in card.rollouts for block in _rollout(rollout)),
        *(Line(note, "doubt") for note in result.notes),
        *([Line(f"Saved as gold in {result.saved}.")] if result.saved else []),
        verdict_line(card.verdict, summary_of(card)),
    ]


def parity_json(result: ParityResult) -> dict[str, Any]:
    card = result.scorecard
    return {
        "version": 1,
        "verdict": card.verdict,
        "exit": card.verdict.exit_code,
        "configuration": card.trial.name,
        "provider": card.trial.provider,
        "subjects": card.trial.size,
        "saved": result.saved and str(result.saved),
        "notes": list(result.notes),
        "rollouts": [
            {
                "flag": rollout.flag,
                "verdict": rollout.verdict,
                "against": rollout.against,
                "goldSubjects": rollout.gold_size,
                "checks": [_check_json(check) for check in rollout.checks],
            }
            for rollout in card.rollouts
        ],
    }


def subject_of(card: Scorecard) -> str:
    return ", ".join(filter(None, (card.trial.provider, counted(card.trial.size, "subject"))))


def reference_of(rollout: RolloutScore) -> str:
    if rollout.against == "gold":
        return f"against gold of {counted(rollout.gold_size or 0, 'subject')}"
    return "against the plan's weights" if rollout.against else "with no gold and no weights"


def summary_of(card: Scorecard) -> str:
    if card.verdict is Verdict.PASS:
        fewest = min(rollout.resolved for rollout in card.rollouts)
        scope = (
            f"{'at least ' * (fewest < card.trial.size and len(card.rollouts) > 1)}{fewest:,} of {card.trial.size:,}"
        )
        return f"Every check of {counted(len(card.rollouts), 'rollout')} holds, on {scope} subjects."
    deciding = (
        f"{rollout.flag} ({', '.join(check.name for check in rollout.checks if check.verdict is card.verdict)})"
        for rollout in card.rollouts
        if rollout.verdict is card.verdict
    )
    return "; ".join(deciding)


def _rollout(rollout: RolloutScore) -> Iterator[Block]:
    yield Heading(f"{rollout.flag}, {reference_of(rollout)}", 2)
    yield Table(
        ("Check", "Verdict", "Reason"),
        [(c.name, verdict_line(c.verdict) if c.verdict else "(no limit)", c.reason) for c in rollout.checks],
    )


def _check_json(check: Check) -> dict[str, Any]:
    return {
        "figure": check.figure,
        **({} if check.label is None else {"value": json.loads(check.label)}),
        "sentinel": check.is_sentinel,
        "verdict": check.verdict,
        "reason": check.reason,
        "measured": check.measured,
        "expected": check.expected,
        "band": check.band and list(check.band),
        "sizeNeeded": check.size_needed,
    }
