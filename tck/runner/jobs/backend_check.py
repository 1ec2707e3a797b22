"""The jobs that a worker does for `tck backend check`."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tck.backends.probing import Probe
from tck.core.errors import ProviderFault, SetupError
from tck.core.flags import CHANGING_FLAG, MISSING_FLAG, Flag
from tck.core.observations import Context, Evaluation, Request
from tck.core.privacy import redacted_observation, words_in, words_of
from tck.files.documents import canonical_flags
from tck.model.backend_evidence import UPLOADED_VALUE, Evidence
from tck.runner.host import Host
from tck.runner.stack import Stack

# No canonical flag has one of these values. A boolean's default is the opposite of its value.
_DEFAULTS = {"string": "code default", "integer": -7, "float": -7.5, "object": {"code": "default"}}


def variables(host: Host) -> list[str]:
    return list(host.adoptions)


def gather(host: Host, variable: str) -> dict[str, Any]:
    stack = Stack(host, adoption := host.adoptions[variable])
    backend, testbed = stack.control.backend, stack.control.testbed
    if not stack.control.is_managed:
        raise SetupError(f"{adoption.name}: an Unmanaged backend is never controlled, so it cannot be checked.")
    asker = _Asker(stack)
    if testbed:
        testbed.starts_when_opened = False
    with stack.opened():
        if testbed:
            stack.control.flags = canonical_flags()
            moments = Probe(testbed, asker.changing_value).run()
        else:
            stack.control.seed(canonical_flags())
            moments = {}
        answers = asker.ask(_canonical_requests())
    clean, flags = host.redactor.value, canonical_flags().values()
    own = words_of(flags) | words_in([UPLOADED_VALUE, *(flag.variants for flag in flags)])
    evidence = Evidence(
        {name: replace(m, outcome=clean(m.outcome), value=clean(m.value, own)) for name, m in moments.items()},
        [redacted_observation(answer, host.redactor, own) for answer in answers],
        clean(asker.problem),
    )
    return {
        "name": adoption.name,
        "evidence": evidence.to_json(),
        "declared": sorted(map(str, adoption.capabilities)),
        "missing_flags": {key: clean(why) for key, why in backend.missing_flags.items()},
    }


class _Asker:
    """Each question goes to a new provider, so that no cache answers in the backend's place."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self.problem: str | None = None

    def changing_value(self) -> str | None:
        answers = self.ask([_request(canonical_flags()[CHANGING_FLAG])])
        served = [a.value for a in answers if not a.error_code and not a.raised and a.value != a.request.default]
        return str(served[0]) if served else None

    def ask(self, requests: Sequence[Request]) -> list[Evaluation]:
        session = self._stack.session()
        try:
            session.build()
            raised = session.register().raised
            self.problem = raised and f"its initialisation raised {raised}"
            return session.subject.evaluate(requests)
        except ProviderFault as fault:
            self.problem = " ".join(str(fault).split())
            return []
        finally:
            with contextlib.suppress(ProviderFault):  # How it shuts down is for `tck run` to ask.
                session.finish()


def _canonical_requests() -> list[Request]:
    flags = canonical_flags().values()
    return [
        *map(_request, flags),
        *(_request(flag, Context(str(rule.value))) for flag in flags for rule in flag.rules),
        Request(MISSING_FLAG, "string", _DEFAULTS["string"]),
    ]


def _request(flag: Flag, context: Context | None = None) -> Request:
    return Request(flag.key, flag.type, _DEFAULTS.get(flag.type, not flag.value), context)
