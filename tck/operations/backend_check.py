"""`tck backend check`: gather evidence about each backend, one after another, and have it judged."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

from tck.backends.check.findings import Evidence
from tck.backends.check.judge import BackendVerdict, judge_backend
from tck.core.errors import Exit
from tck.files.documents import canonical_flags
from tck.worker.pool import Worker, must_survive

_URL_STARTUP_SECONDS = 10  # It is said to be running already.


@dataclass(frozen=True)
class BackendCheck:
    verdicts: Sequence[BackendVerdict]

    @property
    def exit_code(self) -> Exit:
        return Exit.worst(verdict.exit_code for verdict in self.verdicts)


def check_backend(target: str) -> BackendCheck:
    return BackendCheck([_check_url(target)] if "://" in target else _check_adoptions(target))


def _check_url(url: str) -> BackendVerdict:
    from tck.backends.check.jobs import Probe
    from tck.backends.http import Http
    from tck.worker.host import timeout_scale

    backend = Http(url, startup_timeout=_URL_STARTUP_SECONDS)
    testbed = backend._tck_testbed
    testbed.starts_when_opened, testbed.timeout_scale = False, timeout_scale()
    with contextlib.closing(backend):
        backend.open()
        evidence = Evidence(Probe(testbed, None).run())
    return judge_backend(testbed.api.url, evidence, canonical_flags(), (), {})


def _check_adoptions(target: str) -> list[BackendVerdict]:
    with Worker(target) as worker, must_survive(target):
        variables = worker.call("tck.backends.check.jobs:variables")
        found = [worker.call("tck.backends.check.jobs:gather", variable=variable) for variable in variables]
    return [
        judge_backend(
            one["name"], Evidence.from_json(one["evidence"]), canonical_flags(), one["declared"], one["missing_flags"]
        )
        for one in found
    ]
