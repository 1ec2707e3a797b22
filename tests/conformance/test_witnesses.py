"""A scenario passes only if its question was put, and a question that was not put blames nobody."""

import json

import pytest

from tck.core.capabilities import DECLARABLE
from tck.suite.declaration_file import read_declaration

from support import tck, write
from support.adoptions import adoption, failures, outcomes, run_one
from support.commands import invoke

POLLER = """
import json, urllib.request
from openfeature.event import ProviderEventDetails
from openfeature.exception import FlagNotFoundError, GeneralError
from openfeature.flag_evaluation import FlagResolutionDetails
from openfeature.provider import Metadata
from tck.backends import HttpStub
from tck.reference.provider import TypedProvider

class Poller(TypedProvider):
    interval = 0.3

    def __init__(self, url):
        super().__init__()
        self.url, self.values, self.done = url, None, threading.Event()

    def get_metadata(self):
        return Metadata("poller")

    def fetch(self):
        try:
            self.values = json.load(urllib.request.urlopen(self.url, timeout=0.5))
        except Exception as error:
            self.on_error(error)

    def on_error(self, error):
        pass

    def keep_polling(self):
        while not self.done.wait(self.interval):
            self.fetch()

    def initialize(self, context):
        self.fetch()
        threading.Thread(target=self.keep_polling, daemon=True).start()

    def shutdown(self):
        self.done.set()

    def resolve(self, type, key, default, context):
        if (values := self.values) is None:
            raise GeneralError("no flags yet")
        return FlagResolutionDetails(values.get(key, default))

Provider, ENDING = Poller, {"@clean-shutdown"}
stub = HttpStub(lambda flags, r: {key: flag.value for key, flag in flags.items()} if r.path == "/flags" else None)
"""
BROKEN_BODY = "extended/faults/a-reply-that-is-no-use-*/a_broken_body"
STALL = "extended/faults/a-reply-that-is-no-use-*/nothing_at_all"
ERROR_PAGE = "extended/faults/an-error-page-is-*/500"
OUTAGE = "extended/recovery/an-outage-never-*/string-flag"
ONE_BAD_REPLY = "extended/faults/one-bad-reply-*/status_500"
CHANGES = "extended/updates/one-change-after-another-*/with_details"
FAILED_START = "extended/recovery/a-failed-start-recovers-*"
PACED = "extended/faults/retries-are-paced"


def poller(folder, code="", url='endpoint.url("http") + "/flags"', **arguments):
    given = {
        "backend": "stub",
        "provider": f"lambda endpoint: Provider({url})",
        "capabilities": '{"@backend-faults", "@recovery", "@live-updates", "@events", "@orderly-events"} | ENDING',
        "timeouts": "Timeouts(event=3)",
    }
    return adoption(folder, POLLER + code, **given | arguments)


def run_only(target, *only, **options):
    return run_one(target, partial=True, only=only, workers=1, **options)


def test_a_correct_poller_passes_each_disturbance(tmp_path):
    run = run_only(poller(tmp_path), BROKEN_BODY, STALL, ERROR_PAGE, OUTAGE, ONE_BAD_REPLY, PACED)
    assert list(outcomes(run).values()) == ["passed"] * 6


def test_a_poller_is_watched_until_the_disturbance_has_reached_it(tmp_path):
    code = "class Provider(Poller):\n    def on_error(self, error): self.values = {}"
    run = run_only(poller(tmp_path, code), BROKEN_BODY, STALL, ERROR_PAGE, OUTAGE)
    assert [(result.outcome, result.harm) for result in run.report.results] == [("failed", "wrong-value")] * 4


@pytest.mark.parametrize(
    ("member", "scenario"),
    [
        ("def on_error(self, error): self.done.set()", ONE_BAD_REPLY),
        ("def on_error(self, error): self.interval = 0", PACED),
        ("def shutdown(self): pass", "*/a-provider-that-is-shut-down-no-longer-polls"),
        (
            "def fetch(self): super().fetch(); self.emit_provider_configuration_changed(ProviderEventDetails())",
            "*/nothing-is-announced-while-nothing-happens",
        ),
    ],
)
def test_a_defect_that_shows_only_at_a_poll_is_not_missed_by_a_shorter_watch(tmp_path, member, scenario):
    target = poller(tmp_path, f"class Provider(Poller):\n    {member}", timeouts="Timeouts(event=2, quiet=0.1)")
    assert list(outcomes(run_only(target, scenario)).values()) == ["failed"]


def test_a_poller_that_is_slower_than_the_time_limit_is_not_tested(tmp_path):
    target = poller(tmp_path, "Poller.interval = 60", timeouts="Timeouts(event=0.3)")
    run = run_only(target, BROKEN_BODY, OUTAGE, PACED, "extended/faults/one-bad-reply-*", CHANGES, FAILED_START)
    assert (run.exit_code, set(outcomes(run).values())) == (3, {"not tested"})
    assert all("Timeouts(event=)" in result.message and not result.failures for result in run.report.results)


def test_discovery_does_not_declare_updates_for_a_poller_that_is_too_slow_to_show_one(tmp_path):
    """The scenario in which a new instance fetches the change passes, and says nothing about updates."""
    declined = "".join(f'"{tag}" = "not now"\n' for tag in DECLARABLE if tag != "@live-updates")
    write(tmp_path / "mine.toml", f"[declined]\n{declined}")
    arguments = {"timeouts": "Timeouts(event=0.2)", "capabilities": None, "declaration": '"mine.toml"'}
    done = invoke("run", poller(tmp_path, "Poller.interval = 60", **arguments), "--discover", "--write")
    reason = read_declaration(tmp_path / "mine.toml").absent.get("@live-updates", done.out + done.err)
    assert reason.endswith("the provider made no request within 0.2 s")


@pytest.mark.parametrize(
    ("member", "scenario"),
    [
        ("def fetch(self): old = self.values; super().fetch(); self.values = old or self.values", CHANGES),
        ("def keep_polling(self): self.values and super().keep_polling()", FAILED_START),
    ],
)
def test_one_that_asks_and_ignores_the_answer_or_polls_at_other_times_still_fails(tmp_path, member, scenario):
    target = poller(tmp_path, f"class Provider(Poller):\n    {member}", timeouts="Timeouts(event=1.5)")
    assert list(outcomes(run_only(target, scenario)).values()) == ["failed"]


def test_a_deviation_for_a_wrong_value_does_not_hide_a_crash_in_a_later_step(tmp_path):
    code = """
    class Provider(ReferenceProvider):
        was_disabled = False
        def resolve(self, type, key, default, context):
            details = super().resolve(type, key, default, context)
            if details.reason == "DISABLED":
                self.was_disabled = True
                return replace(details, value="served")
            return os._exit(1) if self.was_disabled else details
    """
    scenario = "extended/updates/a-flag-can-be-switched-off-and-on"
    known = f'[KnownDeviation("It serves disabled flags", scenarios=["{scenario}"])]'
    target = adoption(tmp_path, code, known_deviations=known, timeouts="Timeouts(event=0.1)")
    assert run_only(target, scenario, expect_deviations=True).exit_code == 1


def test_a_report_with_no_witness_verifies_and_meets_no_requirement(tmp_path):
    capabilities = '{"@recovery"}'
    code = "class Provider(ReferenceProvider): pass"
    backend = "InProcess(stop=lambda: None, start=lambda: None)"
    provider = "lambda endpoint: (store.seed(endpoint.flags), Provider(store))[1]"
    given = {"backend": backend, "provider": provider, "capabilities": capabilities, "timeouts": "Timeouts(event=0.1)"}
    assert tck("run", adoption(tmp_path, code, **given), "--report-dir", tmp_path / "r").code == 3
    assert tck("verify", tmp_path / "r").code == 0
    assert tck("verify", tmp_path / "r", "--require", "@recovery").code == 3
    shown = json.loads(tck("show", tmp_path / "r", "--format", "json").out)["reports"][0]["scenarios"]
    assert {one["outcome"] for one in shown if "an-outage-never" in one["id"]} == {"not tested"}


@pytest.mark.parametrize(
    ("url", "seen"),
    [
        ('endpoint.url("http").replace("http", "https") + "/flags"', "a TLS handshake"),
        ('endpoint.url("http") + "/v2/flags?key=hidden"', "GET /v2/flags, which it answered with 404."),
        ('"unknown:///flags"', "no request"),
    ],
)
def test_a_provider_that_never_reaches_its_backend_is_a_set_up_error(tmp_path, url, seen):
    done = tck("run", poller(tmp_path, url=url, timeouts="Timeouts(event=0.5)"), "--suite", "core")
    assert (done.code, "failed" in done.out) == (2, False)
    assert "never reached its backend" in done.err
    assert f"The backend saw {seen}" in done.err


def test_a_provider_that_reaches_its_backend_and_answers_nothing_fails(tmp_path):
    code = "class Provider(Poller):\n    def resolve(self, *question): raise GeneralError('no')"
    assert run_only(poller(tmp_path, code), "core/evaluation/*/string-flag,*").exit_code == 1


def test_an_invalid_context_that_a_fault_caused_is_not_put_down_to_a_missing_key(tmp_path):
    code = """
from openfeature.exception import InvalidContextError
from tck.backends import Embedded
from tck.reference.networked import NetworkedProvider
class Provider(NetworkedProvider):
    def error(self, status, body):
        return InvalidContextError("400") if status == 400 else super().error(status, body)
"""
    target = adoption(tmp_path, code, backend="Embedded()", provider='lambda e: Provider(e.url("ofrep"))')
    assert list(outcomes(run_only(target, "*/an-error-without-details-keeps-its-code")).values()) == ["failed"]


WITHOUT_A_KEY = "*/attributes-count-without-a-targeting-key"
IGNORES_ATTRIBUTES = """
class Provider(ReferenceProvider):
    def attributes(self, context):
        return super().attributes(context) if context and context.targeting_key else {}
"""
NEEDS_A_CONTEXT = """
class Provider(ReferenceProvider):
    def resolve(self, type, key, default, context):
        context.attributes
        return super().resolve(type, key, default, context)
"""


@pytest.mark.parametrize(
    ("code", "scenario", "outcome"),
    [
        ("", WITHOUT_A_KEY, "passed"),
        ("from tck.reference.freedoms import NeedsATargetingKey as Provider", WITHOUT_A_KEY, "passed"),
        (IGNORES_ATTRIBUTES, WITHOUT_A_KEY, "failed"),
        (NEEDS_A_CONTEXT, "*/a-resolver-takes-its-arguments-*/string-flag", "failed"),
    ],
)
def test_a_base_context_does_not_hide_a_question(tmp_path, code, scenario, outcome):
    run = run_only(adoption(tmp_path, code, context='EvaluationContext("somebody")'), scenario)
    assert list(outcomes(run).values()) == [outcome]
    assert all("without the base context" in message for message in failures(run).values())


@pytest.mark.parametrize(
    ("timeouts", "scale"), [("Timeouts(quiet=0.001)", "1"), ("Timeouts(event=0.01)", "1"), ("Timeouts()", "0.1")]
)
def test_a_time_limit_too_short_to_see_anything_is_refused(tmp_path, monkeypatch, timeouts, scale):
    monkeypatch.setenv("TCK_TIMEOUT_SCALE", scale)
    done = tck("run", adoption(tmp_path, timeouts=timeouts))
    assert (done.code, "too short to see anything" in done.err) == (2, True)


@pytest.mark.parametrize(
    ("member", "harms"),
    [
        ("def on_flags(self, flags): super().on_flags(self.flags or flags)", ["signal", "wrong-value"]),
        ("def emit_provider_configuration_changed(self, details): pass", ["signal"]),
    ],
)
def test_the_harm_takes_in_the_steps_after_the_first_failure(tmp_path, member, harms):
    code = f"class Provider(ReferenceProvider):\n    {member}"
    target = adoption(tmp_path, code, timeouts="Timeouts(event=0.1)")
    [result] = run_only(target, "extended/signals/every-change-is-announced").report.results
    assert ([failure.harm for failure in result.failures], result.harm) == (harms, harms[-1])
