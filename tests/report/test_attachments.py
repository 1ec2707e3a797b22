"""Our attachments: what the worker writes is read back, and so is what a later release may add."""

import base64
import json
import math
from datetime import UTC, datetime

import pytest

from tck.core.observations import UNRECORDED, Call, Context, Evaluation, Event, Request
from tck.core.redaction import Opaque
from tck.report.attachments import read_attachment
from tck.report.protocol import OBSERVATION_MEDIA_TYPE, RUN_MEDIA_TYPE, SCENARIO_MEDIA_TYPE
from tck.verification.verifying import verify

from support import tck, write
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
        ([], "it should be an object"),
        ({}, "its 'record' is missing or unknown"),
        ({"record": "\ud800"}, "record|unicode"),
        ({"record": "call", "seconds": 0}, "call.name is missing"),
        ({"record": "call", "name": "n", "seconds": "1"}, "call.seconds should be a valid number"),
        ({"record": "call", "name": "n", "seconds": 1e300}, "call.seconds: this is not a number of seconds"),
        ({"record": "call", "name": "n", "seconds": 0, "result": {"$float": 1}}, r"call.result: \$float does not hold"),
    ],
)
def test_a_malformed_observation_is_refused_with_the_cause(data, message):
    with pytest.raises(ValueError, match=message):
        read(OBSERVATION_MEDIA_TYPE, data)


def test_a_report_that_had_no_room_for_observations_is_sound_but_equals_no_other(tmp_path):
    adoption = """
        from tck.reference import in_process
        from tck.report import writer

        writer._ROOM_FOR_EVENTS = writer._ROOM_FOR_OBSERVATIONS = -1
    """
    target, folders = write(tmp_path / "full.py", adoption), [tmp_path / "one", tmp_path / "other"]
    for folder in folders:
        assert tck("run", target, "--suite", "core", "--report-dir", folder).code == 0
    verification = verify(folders[0] / "reference.json")
    kept = {getattr(seen, "name", seen) for result in verification.report.results for seen in result.observations}
    assert (verification.exit_code, kept) == (0, {UNRECORDED})
    assert invoke("compare", *(folder / "reference.json" for folder in folders)).code == 3
