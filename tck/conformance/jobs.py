"""The jobs that a worker does for `tck run`."""

from __future__ import annotations

import contextlib
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from tck.conformance.behave_runner import execute
from tck.conformance.formatter import begin_stream, public_text
from tck.conformance.options import RunOptions
from tck.conformance.plan import RunPlan, make_plan
from tck.core.adoption import Timeouts, with_changes
from tck.core.privacy import bounded_name
from tck.core.redaction import REDACTED
from tck.report.writer import cannot_write
from tck.suite.declaration import Declaration
from tck.suite.loading import load_suite
from tck.worker.host import Host
from tck.worker.stack import Stack

# Most of what discovery waits for never comes.
_DISCOVERY_TIMEOUTS = Timeouts(event=2)
_CREDENTIALS = re.compile(
    r"://[^\s/]+@|[?&]([\w.-]*(token|secret|password|signature|credential|api[_-]?key)|key|pwd|sig|auth)=",
    re.IGNORECASE,
)


def check(host: Host, **options: Any) -> list[dict[str, Any]]:
    """Plan every adoption of the target, so that a refusal comes before any of them starts."""
    plans = {variable: _plan(host, variable, options) for variable in host.adoptions}
    return [
        {
            "variable": variable,
            "name": plan.stack.adoption.name,
            "exclusive_key": testbed.exclusive_key if (testbed := plan.stack.control.testbed) else None,
            "scenario_ids": [scenario.id for scenario in plan.scenarios],
            "deviations": [
                plan.deviation_facts(deviation) | {"summary": _authors_text(host, deviation.summary)}
                for deviation in plan.stack.adoption.known_deviations
            ],
        }
        for variable, plan in plans.items()
    ]


def run(host: Host, variable: str, stream_path: str, **options: Any) -> dict[str, Any]:
    """Write the stream, and return the envelope's members that only the worker can know."""
    plan = _plan(host, variable, options)
    with plan.stack.opened():
        declaration = plan.declaration()
        with _opened(stream_path) as file:
            stream = begin_stream(file, plan, declaration, time.time_ns())
            execute(host, plan, declaration, stream)
            stream.end()
        return _envelope_members(host, plan, declaration)


@contextlib.contextmanager
def _opened(path: str) -> Iterator[TextIO]:
    try:
        with Path(path).open("w", encoding="utf-8", newline="\n") as file:
            yield file
    except OSError as error:
        raise cannot_write(path, error) from None


def _plan(host: Host, variable: str, options: dict[str, Any]) -> RunPlan:
    if ("plan", variable) not in host.memory:
        asked, adoption = RunOptions(**options), host.adoptions[variable]
        if asked.discover:
            timeouts = _DISCOVERY_TIMEOUTS if adoption.timeouts == Timeouts() else adoption.timeouts
            everything = load_suite(asked.suite).every_capability
            adoption = with_changes(adoption, capabilities=everything, known_deviations=(), timeouts=timeouts)
        stack = Stack(host, adoption, while_driver_starts=lambda: load_suite(asked.suite))
        host.memory["plan", variable] = make_plan(host, stack, asked)
    plan: RunPlan = host.memory["plan", variable]
    return plan


def _envelope_members(host: Host, plan: RunPlan, declaration: Declaration) -> dict[str, Any]:
    stack, clean = plan.stack, public_text
    adoption, runtime, backend = stack.adoption, stack.harness.runtime(), stack.control.backend
    # An adopter's own scenario is no evidence for a capability.
    examined = {
        tag for s in plan.scenarios if not s.is_extension and not plan.missing(s, declaration) for tag in s.tags
    }
    return {
        "provider": {
            "name": bounded_name(clean((stack.identity.name or "").strip())) or "(no name)",
            "language": runtime.language,
            "version": stack.identity.version and bounded_name(clean(stack.identity.version)),
            "configuration": adoption.name,
            "repository": _clean_uri(host, adoption.repository),
        },
        "sdk": {"name": bounded_name(runtime.sdk), "version": bounded_name(runtime.sdk_version)},
        "tck": {"specRevision": plan.suite.revision, "specRelease": plan.suite.release.name},
        "backend": {
            "controlApi": backend.control_api,
            "description": clean(backend.description) if backend.description else _own_class(backend),
        },
        "declaration": {"declared": sorted(declaration.declared if plan.options.partial else examined)},
        "knownDeviations": [
            {"summary": _authors_text(host, d.summary), "capability": d.capability, "issue": _clean_uri(host, d.issue)}
            for d in adoption.known_deviations
        ]
        or None,
    }


def _own_class(backend: object) -> str | None:
    return None if type(backend).__module__.startswith("tck.") else f"the adopter's own {type(backend).__name__}"


def _authors_text(host: Host, text: str) -> str:
    """It was written to be published, so a link keeps its query string unless that holds a secret or credentials."""
    is_private = host.redactor.finds_a_secret(text) or _CREDENTIALS.search(text)
    return public_text(text) if is_private else text


def _clean_uri(host: Host, uri: str | None) -> str | None:
    """Redacted, and still a URI."""
    return uri and _authors_text(host, uri).replace(f"{REDACTED}@", "").replace(REDACTED, "redacted")
