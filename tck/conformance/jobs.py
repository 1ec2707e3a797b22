"""The jobs that a worker does for `tck run`."""

from __future__ import annotations

import contextlib
import importlib
import re
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tck.conformance.options import RunOptions
from tck.core.adoption import KnownDeviation, Timeouts, with_changes
from tck.core.errors import SetupError
from tck.core.privacy import bounded_name, words_in, words_of
from tck.core.redaction import REDACTED, Redactor
from tck.suite.declaration import Declaration
from tck.worker.host import Host
from tck.worker.stack import Stack

if TYPE_CHECKING:
    from tck.conformance.plan import Plan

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
                _deviation_facts(plan, deviation) | {"summary": _authors_text(host, deviation.summary)}
                for deviation in plan.stack.adoption.known_deviations
            ],
        }
        for variable, plan in plans.items()
    ]


def run(host: Host, variable: str, stream_path: str, **options: Any) -> dict[str, Any]:
    """Write the stream, and return the envelope's members that only the worker can know."""
    from tck.conformance.runner import execute
    from tck.report.writer import StreamWriter

    plan = _plan(host, variable, options)
    with plan.stack.opened():
        declaration = plan.declaration()
        stream = StreamWriter(Path(stream_path), host.redactor, _own_words(plan))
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
    if ("plan", variable) not in host.memory:
        asked, adoption = RunOptions(**options), host.adoptions[variable]
        if asked.discover:
            from tck.suite.loading import load_suite

            timeouts = _DISCOVERY_TIMEOUTS if adoption.timeouts == Timeouts() else adoption.timeouts
            everything = load_suite(asked.suite).every_capability
            adoption = with_changes(adoption, capabilities=everything, known_deviations=(), timeouts=timeouts)
        stack = Stack(host, adoption, meanwhile=_import_the_runner)
        from tck.conformance.plan import make_plan

        host.memory["plan", variable] = make_plan(host, stack, asked)
    plan: Plan = host.memory["plan", variable]
    return plan


def _import_the_runner() -> None:
    """behave and Gherkin take as long to load as a driver does to start."""
    importlib.import_module("tck.conformance.runner")


def _run_facts(host: Host, plan: Plan, declaration: Declaration) -> dict[str, Any]:
    stack, clean = plan.stack, partial(_public_text, host)
    deviations = stack.adoption.known_deviations
    return {
        "suite": plan.suite.name,
        "flagsDigest": plan.suite.flags_digest,
        "partial": plan.options.partial,
        "timeouts": asdict(stack.timeouts),
        "timeoutScale": stack.scale,
        "baseContextKeys": list(map(clean, sorted(stack.base_context.flat()))) if stack.base_context else [],
        "inexpressible": {tag: bounded_name(clean(why)) for tag, why in declaration.inexpressible.items()},
        "leftOut": dict(declaration.left_out),
        "dormant": list(declaration.dormant),
        "missingFlags": {key: clean(why) for key, why in stack.control.backend.missing_flags.items()},
        "deviations": [_deviation_facts(plan, deviation) for deviation in deviations],
    }


def _deviation_facts(plan: Plan, deviation: KnownDeviation) -> dict[str, Any]:
    return asdict(plan.coverage(deviation)) | {"intermittent": bool(deviation.intermittent)}


def _envelope_members(host: Host, plan: Plan, declaration: Declaration) -> dict[str, Any]:
    stack, clean = plan.stack, partial(_public_text, host)
    adoption, runtime, backend = stack.adoption, stack.subject.runtime(), stack.control.backend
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


def _own_words(plan: Plan) -> frozenset[Any]:
    flags = [*plan.suite.flags.values(), *plan.suite.extra_flags.values()]
    return words_of(flags) | words_in([[flag.key, flag.variants, flag.metadata] for flag in flags])


def _public_text(host: Host, text: str) -> str:
    """A name or a description. It holds a word of the base context only by chance, and baselines go by the name."""
    return Redactor(host.redactor.secrets).text(text)


def _authors_text(host: Host, text: str) -> str:
    """It was written to be published, so a link keeps its query string unless that holds a secret or credentials."""
    is_private = host.redactor.finds_a_secret(text) or _CREDENTIALS.search(text)
    return _public_text(host, text) if is_private else text


def _clean_uri(host: Host, uri: str | None) -> str | None:
    """Redacted, and still a URI."""
    return uri and _authors_text(host, uri).replace(f"{REDACTED}@", "").replace(REDACTED, "redacted")
