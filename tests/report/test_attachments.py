"""Our attachments: what the worker writes is read back, and so is what a later release may add."""

import base64
import json
import math
from datetime import UTC, datetime

import pytest

from tck.core.observations import UNRECORDED, Call, Context, Evaluation, Event, Request
from tck.core.redaction import Opaque
from tck.report import storing
from tck.report.attachments import read_attachment
from tck.report.protocol import OBSERVATION_MEDIA_TYPE, RUN_MEDIA_TYPE, SCENARIO_MEDIA_TYPE
from tck.verification.verifying import verify

from support.commands import invoke
from support.schemas import conforming

VALUE = {"\ud800": [2**70, math.inf, datetime(2020, 1, 2, tzinfo=UTC), Opaque("set", "{1}"), {"$a": None}, 1.0, True]}
REQUEST = Request("\ud800", "object", VALUE, Context("key", VALUE), "provider", "in-loop", tamper=True)
OBSERVATIONS = [
    Evaluation(Request("f", "string", None)),
    Evaluation(REQUEST, VALUE, "v", "r", "c", "m", {"k": 1}, "\ud800", ("context",), incidental=True),
    Event("ready"),
    Event("change", "sdk", 3, 0.5, ["f"], "m", "c", {"k": 1}, incidental=True),
    Call("shutdown"),
    Call("status", VALUE, "Error", "GENERAL", 1.5, incidental=True),
]


def read(media_type, data):
    return read_attachment(media_type, "IDENTITY", json.dumps(data))


@pytest.mark.parametrize("observation", OBSERVATIONS, ids=lambda observation: type(observation).__name__)
def test_an_observation_fits_its_schema_and_is_read_back_whole(observation):
    written = conforming(observation.to_json(), "attachment-observation")
    assert repr(read(OBSERVATION_MEDIA_TYPE, written)) == repr(observation)


@pytest.mark.parametrize(
    ("media_type", "data"),
    [
        (RUN_MEDIA_TYPE, {"suite": "core", "timeouts": {"event": 1}}),
        (SCENARIO_MEDIA_TYPE, {"missingFlags": ["f"]}),
        (OBSERVATION_MEDIA_TYPE, OBSERVATIONS[1].to_json()),
    ],
)
def test_later_members_and_base64_change_nothing(media_type, data):
    body = base64.b64encode(json.dumps(data | {"fromTheFuture": 1}).encode()).decode()
    assert read_attachment(media_type, "BASE64", body) == read(media_type, data)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "expected an object"),
        ({}, '"record" is missing'),
        ({"record": "\ud800"}, '"record" cannot be'),
        ({"record": "call", "seconds": 0}, '"name" is missing'),
        ({"record": "call", "name": "n", "seconds": "1"}, '"seconds" cannot be "1"'),
        ({"record": "call", "name": "n", "seconds": 1e300}, '"seconds" is not a number of seconds'),
        ({"record": "call", "name": "n", "seconds": 0, "result": {"$float": 1}}, r"\$float does not hold"),
    ],
)
def test_a_malformed_observation_is_refused_with_the_cause(data, message):
    with pytest.raises(ValueError, match=message):
        read(OBSERVATION_MEDIA_TYPE, data)


def test_a_report_that_had_no_room_for_observations_is_sound_but_equals_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr(storing, "_BUDGET_FOR_EVENTS", -1)
    monkeypatch.setattr(storing, "_BUDGET_FOR_OBSERVATIONS", -1)
    folders = [tmp_path / "one", tmp_path / "other"]
    for folder in folders:
        assert invoke("run", "tck.reference:in_process", "--suite", "core", "--report-dir", folder).code == 0
    verification = verify(folders[0] / "reference.json")
    kept = {getattr(seen, "name", seen) for result in verification.report.results for seen in result.observations}
    assert (verification.exit_code, kept) == (0, {UNRECORDED})
    assert invoke("compare", *(folder / "reference.json" for folder in folders)).code == 3
