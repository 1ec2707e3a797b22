"""`tck backend check`: probes each backend in a worker, and judges what was observed."""

from __future__ import annotations

import contextlib

import click

from tck.backends.check import jobs
from tck.backends.check.jobs import ControlProbe
from tck.backends.check.judge import judge_backend
from tck.backends.check.record import BackendRecord
from tck.backends.check.render import backend_check_document
from tck.backends.check.result import BackendCheckResult, CheckedBackend
from tck.backends.testbed import Http
from tck.files.documents import canonical_flags
from tck.output.options import format_option
from tck.output.printing import print_result
from tck.worker.pool import Worker, must_survive

_URL_STARTUP_SECONDS = 10  # Short, because a testbed that is given by URL should be running already.


def check_backend(target: str) -> BackendCheckResult:
    return BackendCheckResult(backends=[_check_url(target)] if "://" in target else _check_adoptions(target))


def _check_url(url: str) -> CheckedBackend:
    backend = Http(url, startup_timeout=_URL_STARTUP_SECONDS)
    testbed = backend._tck_testbed
    testbed.starts_when_opened = False
    with contextlib.closing(backend):
        backend.open()
        record = BackendRecord(ControlProbe(testbed, None).run())
    return judge_backend(testbed.api.url, record, canonical_flags(), (), {})


def _check_adoptions(target: str) -> list[CheckedBackend]:
    with Worker(target) as worker, must_survive(target):
        variables = worker.call(jobs.list_adoptions)
        found = [worker.call(jobs.examine, variable=variable) for variable in variables]
    return [
        judge_backend(
            one["name"],
            BackendRecord.from_json(one["record"]),
            canonical_flags(),
            one["declared"],
            one["missing_flags"],
        )
        for one in found
    ]


@click.group("backend")
def command() -> None:
    """Check a testbed.

    \b
    Example:
      tck backend check conformance.py
    """


@command.command("check")
@click.argument("target", metavar="TARGET|URL")
@format_option("text", "markdown", "json")
def check(target: str, format: str) -> None:
    """Check that a testbed keeps its promises and serves the canonical flags.

    A TARGET is a file or module that holds adoptions; their providers show what is being served. With only the URL of a
    control API its answers are checked and their effects are not, so the best result is 3, inconclusive. The check
    stops, starts and reseeds the testbed.

    \b
    Example:
      tck backend check tck.reference:networked
    """
    result = check_backend(target)
    print_result(format, lambda: backend_check_document(result), lambda: result)
    click.get_current_context().exit(result.exit_code)
