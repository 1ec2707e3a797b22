"""What must arrive at the backend is looked for in any vendor's JSON, and only where the adoption asks for it."""

import pytest

from tck import SetupError

from support import write
from support.adoptions import adoption, failures, outcomes, run_one

VENDOR = """
import json, urllib.request
from tck.backends import HttpStub
class Provider(ReferenceProvider):
    def __init__(self, endpoint):
        store.seed(endpoint.flags)
        super().__init__(store)
        self.url, self.events = endpoint.url("http"), []
    def post(self, body):
        data = json.dumps(body, default=lambda moment: {moment}).encode()
        urllib.request.urlopen(self.url, data).close()
    def attributes(self, context):
        self.post({{"user": {{"custom": super().attributes(context)}}}})
        return super().attributes(context)
    def track(self, name, context=None, details=None):
        self.events.append([name, context.targeting_key, details and vars(details)])
    def shutdown(self):
        self.post({{"batch": self.events}})
"""
NAMED = 'Capability.declarable() | {"@context-delivery", "@tracking-delivery"}'


def run(folder, moment="moment.isoformat()", **arguments):
    given = {"backend": "HttpStub(lambda flags, request: {})", "provider": "Provider", "capabilities": NAMED}
    target = adoption(folder, VENDOR.format(moment=moment), **given | arguments)
    return run_one(target, partial=True, only="extended/delivery", workers=1)


@pytest.mark.parametrize("moment", ["str(moment)", "int(moment.timestamp())", "moment.timestamp() * 1000"])
def test_a_datetime_may_travel_as_text_seconds_or_milliseconds_and_events_in_a_batch(tmp_path, moment):
    assert set(outcomes(run(tmp_path, moment)).values()) == {"passed"}


def test_a_datetime_that_lost_its_zone_is_another_instant(tmp_path):
    failed = failures(run(tmp_path, "moment.strftime('%Y-%m-%dT%H:%M:%S')"))
    assert [id.rpartition("/")[2] for id in failed] == ["a_datetime", "a_datetime_in_a_structure"]
    assert all('"2024-02-29T12:30:15"' in message for message in failed.values())


def test_it_is_asked_only_by_name_and_of_a_backend_that_keeps_a_record(tmp_path):
    results = run(tmp_path, capabilities="Capability.declarable()").report.results
    assert all(result.outcome == "declined" and "must be named outright" in result.message for result in results)
    with pytest.raises(SetupError, match="the backend cannot record what it receives"):
        run(tmp_path, backend="store.backend()")


def test_a_large_float_may_be_written_without_an_exponent(tmp_path):
    feature = """Feature: Floats
      Scenario: Large
        Given a stable provider
        Then these answers should pass their checks
          | key           | type   | default | attributes                      | asked        | checks |
          | "string-flag" | String | ""      | {"size": 9.223372036854776e+18} | with details | value  |
        And each attribute should have reached the backend
    """
    write(tmp_path / "own/floats.feature", feature)

    def outcome(digits):
        code = VENDOR.format(moment="None").replace(
            ".encode()", f".replace('9.223372036854776e+18', '{digits}').encode()"
        )
        given = {"backend": "HttpStub(lambda flags, request: {})", "provider": "Provider", "extensions": '"own"'}
        return outcomes(run_one(adoption(tmp_path, code, f"c{digits}.py", **given), partial=True, only="extensions/*"))

    assert [*outcome(9223372036854776000).values(), *outcome(9223372036854000000).values()] == ["passed", "failed"]
