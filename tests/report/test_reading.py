"""The reader against Cucumber's own streams, and against anything at all."""

import copy
import functools
import json
import random

import pytest
from cucumber_compatibility_kit import CompatibilityKit
from hypothesis import given, settings
from hypothesis import strategies as st

from tck.core.errors import SetupError
from tck.files.documents import to_json
from tck.output.terminal import to_text
from tck.report.protocol import Status
from tck.verification.envelope_file import EnvelopeFile
from tck.verification.render import verify_document
from tck.verification.result import VerifyResult
from tck.verification.verifying import verify

from support import messages, outcomes_by_cucumber_query
from support.reports import Forgery, real_report
from support.schemas import conforming, validator
from support.verifying import codes

KIT = sorted(CompatibilityKit().cck_features_folder_location.glob("*/*.ndjson"))
# What the kit shows on purpose, and no conformance run may do.
KIT_PROBLEMS = {
    "retry": {"case-retried"},
    "global-hooks-beforeall-error": {"case-missing"},
    "test-run-exception": {"case-missing"},
    "markdown": {"sources-unchecked"},
}
ABOUT_THE_CLAIM = {"unknown-suite", "undeclared-ran", "skip-unexplained"}
ODD_VALUES = [None, True, 0, -1, 10**400, 1e308, "", "x", "\ud800", "\x1b[2J\n", "@caching", [], [None], ["x"], {}]


@pytest.fixture(scope="module")
def by_query():
    return dict(zip(KIT, outcomes_by_cucumber_query(*KIT), strict=True))


def test_the_kit_is_whole():
    assert len(KIT) == 49


@pytest.mark.parametrize("stream", KIT, ids=lambda path: path.stem)
def test_a_stream_of_the_compatibility_kit_has_the_outcomes_that_cucumber_gives(stream, by_query, tmp_path):
    envelope = real_report().envelope | {"declaration": {"declared": []}}
    envelope["tck"]["specRevision"] = "compatibility-kit"
    verification = verify(Forgery(envelope, messages(stream)).save(tmp_path))
    ours = {result.scenario.pickle_id: result.status for result in verification.report.results}
    assert ours == {case["pickle"]: Status[case["status"] or "UNKNOWN"] for case in by_query[stream]["cases"]}
    assert codes(verification) - ABOUT_THE_CLAIM == KIT_PROBLEMS.get(stream.stem, set())


def test_unknown_messages_and_fields_are_tolerated(tmp_path):
    report = real_report()
    for message in report.messages:
        next(iter(message.values()))["fromTheFuture"] = {"status": "FAILED"}
        message |= {"sentAt": 1, "parseError": None}
    report.messages.insert(3, {"weatherReport": {"id": 7}})
    report.messages.insert(9, {"attachment": {"mediaType": "image/png", "body": "", "contentEncoding": "BASE64"}})
    assert verify(report.save(tmp_path)).exit_code == 0


def test_a_newer_version_of_messages_is_read_with_a_note(tmp_path):
    report = real_report()
    report.first("meta")["protocolVersion"] = "36.0.0"
    verification = verify(report.save(tmp_path))
    assert (verification.exit_code, "36.0.0" in verification.notes[0]) == (0, True)


@pytest.fixture(scope="module")
def small():
    """A real report, cut down to a few scenarios so that many mutations are quick."""
    report = real_report().fail("@stale")
    kept = {"core/events.feature", "core/numbers.feature"}
    gone = [case for case in report.cases() if case.scenario.uri not in kept]
    report.remove(*(body for case in gone for body in (*case.execution, case.test_case, case.pickle)))
    report.remove(*(b for kind in ("source", "gherkinDocument") for b in report.all(kind) if b["uri"] not in kept))
    report.envelope |= {"knownDeviations": [{"summary": "s", "capability": "@stale"}], "provenance": {"commit": "c"}}
    return json.dumps([report.envelope, report.messages])


def places(value):
    for key, member in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(member, (dict, list)):
            yield from places(member)


def mutate(value, chance):
    found = list(places(value))
    (parent, key), (other, other_key) = chance.choice(found), chance.choice(found)
    match chance.randrange(5):
        case 0:
            del parent[key]
        case 1:
            parent[key] = copy.deepcopy(other[other_key])
        case 2 if isinstance(parent, list):
            parent.insert(key, copy.deepcopy(parent[key]))
        case 2 if key == "body" and str(parent[key]).startswith('{"'):
            mutate(body := json.loads(parent[key]), chance)
            parent[key] = json.dumps(body)
        case _:
            parent[key] = copy.deepcopy(chance.choice(ODD_VALUES))


def verify_and_print(path):
    try:
        verification = verify(path, require=["@stale"])
    except SetupError as error:
        assert str(path.parent) in error.message
        return
    assert verification.exit_code != 0
    assert "\x1b" not in to_text(verify_document(VerifyResult(reports=[verification])))
    to_json(conforming(VerifyResult(reports=[verification]).to_json(), "verify"))
    for result in verification.report.results if verification.report else ():
        assert all(map(str, result.observations))


@settings(max_examples=120)
@given(seed=st.integers(0, 2**32))
def test_no_mutation_of_the_messages_gives_a_traceback(small, tmp_path_factory, seed):
    report, chance = Forgery(*json.loads(small)), random.Random(seed)
    kinds = sorted({kind for message in report.messages for kind in message})
    for kind in chance.choices(kinds, k=chance.choice([1, 3, 12])):
        if candidates := [message for message in report.messages if kind in message]:
            mutate(chance.choice(candidates), chance)
    moved = report.messages.pop(chance.randrange(len(report.messages)))
    for _ in range(chance.randrange(3)):
        report.messages.insert(chance.randrange(len(report.messages)), moved)
    verify_and_print(report.save(tmp_path_factory.getbasetemp() / "mutated"))


@settings(max_examples=80)
@given(seed=st.integers(0, 2**32))
def test_no_mutation_of_the_bytes_or_the_envelope_gives_a_traceback(small, tmp_path_factory, seed):
    path, chance = Forgery(*json.loads(small)).save(tmp_path_factory.getbasetemp() / "mutated"), random.Random(seed)
    if chance.random() < 0.5:
        mutate(envelope := json.loads(path.read_text()), chance)
        path.write_text(json.dumps(envelope))
    else:
        victim = chance.choice([path, path.with_suffix(".ndjson")])
        data = victim.read_bytes()
        start = chance.randrange(len(data))
        victim.write_bytes(
            data[:start] + chance.randbytes(chance.randrange(3)) + data[start + 10 ** chance.randrange(7) :]
        )
    verify_and_print(path)


def older(envelope):
    del envelope["backend"], envelope["knownDeviations"][0]["summary"]
    envelope["declaration"]["notApplicable"] = {"@large-integers": "32 bits"}


def newer(envelope):
    envelope["backend"] = {"backendType": "custom"}


@settings(max_examples=400)
@given(seed=st.integers(0, 2**32), shapes=st.sets(st.sampled_from([0, 1])))
def test_the_reader_and_the_published_schema_accept_the_same_envelopes(small, seed, shapes):
    envelope, chance = json.JSONDecoder().raw_decode(small, 1)[0], random.Random(seed)
    for shape in sorted(shapes):
        (older, newer)[shape](envelope)
    if chance.random() < 0.9:
        mutate(envelope, chance)
    file = EnvelopeFile(envelope, json.dumps(envelope))
    assert (not file.problems) == validator("envelope-any").is_valid(envelope), file.problems
    assert file.problems or file.envelope


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (("\ud800",), 1, "\ud800 is not a member that the format allows."),
        (("tck", "spec_release"), "1", "tck.spec_release is not a member that the format allows."),
        (("sdk",), {"name": "n"}, "sdk.version is missing."),
        (("provenance",), [], "provenance should be an object."),
        (("provider", "version"), None, "provider.version should be a valid string, not null."),
        (("backend", "controlApi"), "ftp", "backend.controlApi should be 'http' or 'in-process'."),
        (("tck", "specRevision"), "abc", "tck.specRevision should have at least 7 characters."),
        (
            ("declaration", "notApplicable"),
            {"@caching": ""},
            "declaration.notApplicable.@caching: @caching is reserved.",
        ),
        (("declaration", "declared"), ["@stale\n"], "declaration.declared[0] should match pattern '^@[a-z0-9-]+$'."),
    ],
)
def test_a_fault_of_an_envelope_is_told_in_plain_words(small, place, value, message):
    envelope = json.JSONDecoder().raw_decode(small, 1)[0]
    functools.reduce(dict.get, place[:-1], envelope)[place[-1]] = value
    assert [problem.message for problem in EnvelopeFile(envelope, json.dumps(envelope)).problems] == [message]


def test_the_older_shape_is_read_with_stand_ins(tmp_path):
    report = real_report().withhold("@large-integers")
    report.envelope["knownDeviations"] = [{"summary": "", "issue": "https://example.com/1"}]
    older(report.envelope)
    verification = verify(report.save(tmp_path))
    assert verification.exit_code == 0
    assert verification.envelope.backend.control_api == "unstated"
    assert verification.envelope.known_deviations[0].summary == "(no summary)"
    assert verification.report.by_capability()["@large-integers"][0].outcome == "inexpressible"


def test_the_newer_shape_is_read(tmp_path):
    newer((report := real_report()).envelope)
    verification = verify(report.save(tmp_path))
    assert (verification.exit_code, verification.envelope.backend.control_api) == (0, "custom")


def test_each_fault_of_an_envelope_is_named_on_its_line(tmp_path):
    report = real_report()
    report.envelope["provider"] |= {"name": '{"tricky": [', "language": "cobol"}
    report.envelope["sdk"]["version"] = None
    report.declared.insert(2, "Events")
    path = report.save(tmp_path)
    lines = path.read_text().split("\n")
    found = {problem.message.split()[0]: lines[problem.line - 1].strip() for problem in verify(path).problems}
    assert found == {
        "provider.language": '"language": "cobol",',
        "sdk.version": '"version": null',
        "declaration.declared[2]": '"Events",',
    }
