"""Groups a fixture's findings by flag and cause, and picks the smallest context that shows each."""

from __future__ import annotations

import difflib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, cast

from tck.comparison.causes import differences_of
from tck.comparison.findings import DiffFinding
from tck.core.privacy import map_text
from tck.equivalence.cases import Fixture, FixtureCase
from tck.equivalence.result import FlagCause, StackFinding
from tck.rules.branches import FlagRule
from tck.rules.probes import FILLER


def flag_causes(fixture: Fixture, findings: Sequence[DiffFinding]) -> Iterator[FlagCause]:
    by_flag: dict[tuple[str, tuple[str, ...]], list[DiffFinding]] = defaultdict(list)
    for finding in findings:
        if finding.type == "different" and finding.flag is not None:
            by_flag[finding.flag, finding.stacks].append(finding)
    if not by_flag:
        return
    asked = Counter(case.flag for case in fixture.cases)
    cases: dict[object, FixtureCase] = {(fixture.name, case.id): case for case in fixture.cases}

    def case_of(finding: DiffFinding) -> FixtureCase:
        return cases[finding.covers[0][1]]

    for (flag, stacks), own in by_flag.items():
        for difference in differences_of(own):
            example = min(difference.findings, key=lambda finding: _size_of(case_of(finding)))
            case, kinds = case_of(example), {finding.context_kind for finding in difference.findings}
            yield FlagCause(
                flag=flag,
                fixture=fixture.name,
                stacks=stacks,
                cause=difference.text,
                verdict=difference.verdict,
                changes_value=difference.changes_value,
                contexts=len(difference.findings),
                asked=asked[flag],
                difference=difference,
                example=example,
                place=case.source or case.id,
                context=example.context if isinstance(example, StackFinding) else None,
                users=sum(case_of(finding).source is not None for finding in difference.findings),
                only_kinds=frozenset() if kinds & {None, "ordinary"} else frozenset(filter(None, kinds)),
            )


def _size_of(case: FixtureCase) -> tuple[Any, ...]:
    """Orders examples. A generated context can be shown, and comes first unless it has a value of the wrong type."""
    attributes = _count_attributes(case.context or {})
    # Of two lines in one file, the shorter number is the earlier.
    text = json.dumps(case.context) if case.kind else case.source or case.id
    rank = 0 if case.kind == "ordinary" else 1
    return case.kind == "wrong-type", case.kind is None, attributes, rank, len(text), text


def _count_attributes(context: dict[str, Any]) -> int:
    return sum(_count_attributes(value) if isinstance(value, dict) else 1 for value in context.values())


def shown_context(context: dict[str, Any], rule: FlagRule) -> dict[str, Any]:
    """Returns a generated context in which the rule's e-mail addresses, and near misses of them, are numbered."""

    def shown(text: str) -> str:
        if text in rule.addresses:
            return f"[address {rule.addresses.index(text) + 1} of the rule]"
        if not re.search(rf"[^{FILLER}]@", text):
            return text
        [nearest] = difflib.get_close_matches(text.lower(), rule.addresses, 1, 0)
        return f"[nearly address {rule.addresses.index(nearest) + 1} of the rule]"

    return cast(dict[str, Any], map_text(context, shown)) if rule.addresses else context
