"""`tck equivalence --flags` from start to exit, against nothing but its evaluations, on flagd's in-process provider."""

from __future__ import annotations

import json
import logging
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from openfeature import api
from openfeature.contrib.provider.flagd import FlagdProvider
from openfeature.contrib.provider.flagd.config import ResolverType
from openfeature.evaluation_context import EvaluationContext

from benchmarks.harness import TCK, Figure, process, side_by_side, timed
from tck.equivalence.generated import generated_fixture

# flagd logs a traceback for each invalid version. That is switched off here and in the bare loop.
STACKS = """
import logging
from openfeature.contrib.provider.flagd import FlagdProvider
from openfeature.contrib.provider.flagd.config import ResolverType
from tck import Adoption
from tck.backends import Unmanaged

logging.disable()

def provider(endpoint):
    return FlagdProvider(resolver_type=ResolverType.FILE, offline_flag_source_path={path!r}, deadline_ms=20000)

old, new = (Adoption(name, Unmanaged(), provider) for name in ("old", "new"))
"""


def flag(number: int, has_split: bool) -> dict[str, Any]:
    """Four tests, with constants of its own so that flags share few contexts."""
    paying = {"and": [{"in": [{"var": "plan"}, ["pro", f"plan-{number}"]]}, {">=": [{"var": "seats"}, number]}]}
    recent = {"sem_ver": [{"var": "app.version"}, ">=", f"2.{number}.0"]}
    rest = {"fractional": [["b", 20], ["a", 80]]} if has_split else None
    targeting = {"if": [{"or": [{"$ref": "staff"}, paying]}, "b", recent, "c", rest]}
    return {"state": "ENABLED", "variants": {v: v for v in "abc"}, "defaultVariant": "a", "targeting": targeting}


def prepared(folder: Path, count: int, split_every: int | None) -> Path:
    flags = {f"flag-{n}": flag(n, split_every is not None and n % split_every == 0) for n in range(count)}
    path = folder / f"flags-{count}-{split_every}.json"
    path.write_text(
        json.dumps({"$evaluators": {"staff": {"ends_with": [{"var": "email"}, "@acme.com"]}}, "flags": flags})
    )
    path.with_suffix(".py").write_text(STACKS.format(path=str(path)))
    return path


def check(path: Path) -> float:
    return process(TCK, "equivalence", path.with_suffix(".py"), "--flags", path, "--out", path.parent / "out").seconds


def bare_loop(path: Path, cases: list[Any]) -> float:
    """Each case twice, as there are two stacks. Starting the provider is not timed."""
    provider = FlagdProvider(resolver_type=ResolverType.FILE, offline_flag_source_path=str(path), deadline_ms=20000)
    api.set_provider_and_wait(provider, "benchmark")
    client = api.get_client("benchmark")

    def loop() -> None:
        for key, default, subject, attributes in cases * 2:
            client.get_string_details(key, default, EvaluationContext(subject, attributes))

    seconds = timed(loop)
    api.clear_providers()
    return seconds


def figures() -> Iterator[Figure]:
    logging.disable()
    with tempfile.TemporaryDirectory() as scratch:
        for split_every, what in ((None, "no splits"), (10, "a split in every tenth")):
            path = prepared(Path(scratch), 1000, split_every)
            cases = [
                (case.flag, case.question.default, (rest := dict(case.context)).pop("targetingKey", None), rest)
                for case in generated_fixture(path).cases
            ]
            title = f"Checking 1,000 flags with {what} ({len(cases):,} cases), against their bare evaluations"
            yield side_by_side(title, partial(check, path), partial(bare_loop, path, cases), 3, rounds=3)
        small = prepared(Path(scratch), 100, 10)
        yield side_by_side(
            "Checking 1,000 flags, against 100", partial(check, path), partial(check, small), 12, rounds=3
        )
    logging.disable(logging.NOTSET)
