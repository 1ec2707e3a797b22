"""The jobs that a worker does for `tck run`."""

from __future__ import annotations

import contextlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tck.model.errors import SetupError
from tck.runner.behave.execution import execute
from tck.runner.host import Host
from tck.runner.options import RunOptions
from tck.runner.plan import Plan, make_plan
from tck.runner.stack import Stack
from tck.runner.stream import StreamWriter
from tck.suite.declaration import Declaration


def check(host: Host, **options: Any) -> list[dict[str, Any]]:
    """Plan every adoption of the target, so that a refusal comes before any of them starts."""
    plans = {variable: _plan(host, variable, options) for variable in host.adoptions}
    return [
        {
            "variable": variable,
            "name": plan.stack.adoption.name,
            "exclusive_key": plan.stack.control.backend._exclusive_key,
            "scenario_ids": [scenario.id for scenario in plan.scenarios],
        }
        for variable, plan in plans.items()
    ]


def run(host: Host, variable: str, stream_path: str, **options: Any) -> dict[str, Any]:
    """Write the stream, and return the envelope's members that only the worker can know."""
    plan = _plan(host, variable, options)
    with plan.stack.opened():
        declaration = plan.declaration()
        stream = StreamWriter(Path(stream_path), host.scrubber)
        try:
            pickle_ids = {scenario.pickle_id for scenario in plan.scenarios}
            stream.begin(plan.files, pickle_ids, plan.definitions, _run_facts(host, plan, declaration))
            execute(host, plan, declaration, stream)
            stream.end()
        except BaseException:
            with contextlib.suppress(SetupError):
                stream.close()
            raise
        stream.close()
        return _envelope_members(host, plan, declaration)


def _plan(host: Host, variable: str, options: dict[str, Any]) -> Plan:
    if (Plan, variable) not in host.memory:
        host.memory[Plan, variable] = make_plan(host, Stack(host, host.adoptions[variable]), RunOptions(**options))
    plan: Plan = host.memory[Plan, variable]
    return plan


def _run_facts(host: Host, plan: Plan, declaration: Declaration) -> dict[str, Any]:
    stack, clean = plan.stack, host.scrubber.value
    deviations = stack.adoption.known_deviations
    return {
        "suite": plan.suite.name,
        "flagsDigest": plan.suite.flags_digest,
        "partial": plan.options.partial,
        "timeouts": asdict(stack.timeouts),
        "timeoutScale": stack.scale,
        "baseContextKeys": clean(sorted(stack.base_context.flat())) if stack.base_context else [],
        "inexpressible": dict(declaration.inexpressible),
        "leftOut": dict(declaration.left_out),
        "dormant": list(declaration.dormant),
        "missingFlags": {key: clean(why) for key, why in stack.control.backend.missing_flags.items()},
        "deviations": [asdict(plan.coverage(d)) | {"intermittent": bool(d.intermittent)} for d in deviations],
    }


def _envelope_members(host: Host, plan: Plan, declaration: Declaration) -> dict[str, Any]:
    stack, clean = plan.stack, host.scrubber.value
    adoption, runtime, backend = stack.adoption, stack.subject.runtime(), stack.control.backend
    # An adopter's own scenario is no evidence for a capability.
    examined = {
        tag for s in plan.scenarios if not s.is_extension and not plan.missing(s, declaration) for tag in s.tags
    }
    return {
        "provider": {
            "name": clean((stack.identity.name or "").strip()) or "(no name)",
            "language": runtime.language,
            "version": clean(stack.identity.version),
            "configuration": adoption.name,
            "repository": _clean_uri(host, adoption.repository),
        },
        "sdk": {"name": runtime.sdk, "version": runtime.sdk_version},
        "tck": {"specRevision": plan.suite.revision, "specRelease": plan.suite.release.name},
        "backend": {"controlApi": backend.control_api, "description": clean(backend.description) or None},
        "declaration": {"declared": sorted(declaration.declared if plan.options.partial else examined)},
        "knownDeviations": [
            {"summary": clean(d.summary), "capability": d.capability, "issue": _clean_uri(host, d.issue)}
            for d in adoption.known_deviations
        ]
        or None,
    }


def _clean_uri(host: Host, uri: str | None) -> str | None:
    """Scrubbed, and still a URI."""
    return uri and host.scrubber.text(uri).replace("[redacted]@", "").replace("[redacted]", "redacted")
