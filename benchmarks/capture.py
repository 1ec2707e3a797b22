"""`tck capture` from start to exit, against nothing but a loop over the SDK's client."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from openfeature import api
from openfeature.evaluation_context import EvaluationContext
from openfeature.provider.in_memory_provider import InMemoryFlag, InMemoryProvider

from benchmarks.harness import TCK, Figure, process, side_by_side, timed

FLAGS = [f"flag-{number}" for number in range(100)]
CONTEXTS = [{"targetingKey": f"user-{number}", "plan": "basic"} for number in range(1000)]
VARIANTS = {"on": True, "off": False}

# The quickest provider there is, so that our own cost shows as much as it can.
TARGET = """
from openfeature.provider.in_memory_provider import InMemoryFlag, InMemoryProvider
from tck import Adoption
from tck.backends import InProcess

def provider(endpoint):
    return InMemoryProvider({key: InMemoryFlag(f.default_variant, f.variants) for key, f in endpoint.flags.items()})

stack = Adoption("in-memory", InProcess(), provider)
"""


def bare_loop() -> float:
    api.set_provider_and_wait(InMemoryProvider({key: InMemoryFlag("on", VARIANTS) for key in FLAGS}), "benchmark")
    client = api.get_client("benchmark")

    def loop() -> None:
        for flag in FLAGS:
            for context in CONTEXTS:
                client.get_boolean_details(flag, False, EvaluationContext(context["targetingKey"], {"plan": "basic"}))

    return timed(loop)


def write_fixtures(folder: Path) -> dict[str, Path]:
    flags = {key: {"state": "ENABLED", "variants": VARIANTS, "defaultVariant": "on"} for key in FLAGS}
    cases = [
        {"id": f"{flag}-{number}", "flag": flag, "type": "boolean", "default": False, "context": context}
        for flag in FLAGS
        for number, context in enumerate(CONTEXTS)
    ]
    (folder / "contexts.ndjson").write_text("".join(json.dumps(context) + "\n" for context in CONTEXTS))
    (folder / "crossed.json").write_text(json.dumps({"flags": flags, "cross": {"contexts": "contexts.ndjson"}}))
    (folder / "listed.json").write_text(json.dumps({"flags": flags, "cases": cases}))
    return {name: folder / f"{name}.json" for name in ("crossed", "listed")}


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "stack.py").write_text(TARGET)
        for name, fixture in write_fixtures(folder).items():
            command = (TCK, "capture", folder / "stack.py", "--fixtures", fixture, "-o", folder / "capture.json")
            title = f"Capturing {len(FLAGS) * len(CONTEXTS):,} {name} cases, against a bare loop"
            yield side_by_side(title, lambda command=command: process(*command).seconds, bare_loop, 3, rounds=3)
