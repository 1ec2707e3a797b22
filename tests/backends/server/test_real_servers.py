"""The embedded server beside others. Every difference must be one that docs/backends.md lists."""

import json
import math

import pytest
from google.protobuf.json_format import MessageToDict
from openfeature.schemas.protobuf.flagd.evaluation.v2 import evaluation_pb2 as v2

from tck import Flag
from tck.core.values import same

from support import ROOT, questions
from support.questions import FLAGD_FLAGS, SUITE_FLAGS, channel_to
from support.servers import flagd, relay, relay_backend
from support.testbeds import CANONICAL, changed, opened

ABSENT = {"absent": True}
OFREP = [questions.ofrep_replies, questions.unescaped_replies]


def without(reply, *names):
    return {name: member for name, member in reply.items() if name not in names}


def doubles(reply):
    return json.loads(json.dumps(reply), parse_int=float)


# Each of these takes a question and the two replies, and gives the replies back without one difference.


def whole_numbers(_, ours, theirs):
    return doubles(ours), doubles(theirs)


def wording(_, ours, theirs):
    return [reply | {"errorDetails": "some"} if reply.get("errorDetails") else reply for reply in (ours, theirs)]


def empty_metadata(_, ours, theirs):
    return [reply if reply.get("metadata") else without(reply, "metadata") for reply in (ours, theirs)]


def numeric_targeting_key(question, ours, theirs):
    is_it = question.given == "a number as targeting key" and (ours["status"], theirs["status"]) == (400, 200)
    return (theirs if is_it else ours), theirs


def context_that_is_no_object(question, ours, theirs):
    is_it = question.given in ("a number as context", "a list as context") and theirs["status"] == 200
    return (theirs if is_it and ours["status"] == 400 else ours), theirs


def slashes(question, ours, theirs):
    is_it = question.how == "ofrep" and "/" in question.key and theirs in ({"status": 404}, {"status": 301})
    return (theirs if is_it else ours), theirs


def lossy_integers(question, ours, theirs):
    value = FLAGD_FLAGS[question.key].value if question.key in FLAGD_FLAGS else None
    if not (question.how.endswith("ResolveInt") and ours.get("code", "").upper() == "INVALID_ARGUMENT"):
        return ours, theirs
    is_cut = type(value) is float and value % 1 and int(theirs.get("value", 0)) == math.trunc(value)
    return (theirs if "code" not in theirs and (is_cut or question.key == "vast") else ours), theirs


def compared_lists(question, ours, theirs):
    is_given_one = question.key == "logic-with-unknown-variant" and question.given == "all ['pro']"
    return (theirs if is_given_one or question.key == "logic-comparing-lists" else ours), theirs


def bulk_metadata(question, ours, theirs):
    is_it = question.key is None and question.how in ("ofrep bulk", "v1 ResolveAll") and "metadata" not in theirs
    return (without(ours, "metadata") if is_it else ours), theirs


def event_streams(_, ours, theirs):
    return without(ours, "eventStreams"), theirs


def sync_document(question, ours, theirs):
    if question.how not in ("SyncFlags", "FetchAllFlags"):
        return ours, theirs
    shared = FLAGD_FLAGS.to_flagd()
    if question.key is None:
        return without(ours, "$evaluators", "metadata"), theirs
    text = json.dumps(ours).replace('{"$ref": "staff"}', json.dumps(shared["$evaluators"]["staff"]))
    held = {"metadata": shared["metadata"] | ours.get("metadata", {}), "defaultVariant": ours["defaultVariant"] or ""}
    return json.loads(text) | held, without(theirs, "source")


def cacheable(_, ours, theirs):
    return ours, theirs | {"metadata": without(theirs.get("metadata", {}), "gofeatureflag_cacheable")}


def disabled_members(_, ours, theirs):
    is_it = theirs.get("reason") == "DISABLED" and theirs["value"] is None
    return ours, (without(theirs, "value", "variant") if is_it else theirs)


def escaped_keys(question, ours, theirs):
    if question == ("ofrep unescaped", "string-flag/child", "empty") and theirs["status"] == 200:
        return theirs, theirs
    is_it = question.key in relay_backend.UNREACHABLE_KEYS or "/" in (question.key or "")
    return (theirs if is_it and theirs.get("errorCode") == "FLAG_NOT_FOUND" else ours), theirs


def missing_context(question, ours, theirs):
    is_it = question.given in ("no body", "no context", "a null context") and theirs["status"] == 400
    return (theirs if is_it and ours["status"] == 200 else ours), theirs


FROM_BOTH = {
    "The wording of errors": wording,
    "Empty metadata": empty_metadata,
    "`eventStreams` in a bulk reply": event_streams,
    "A number as the targeting key": numeric_targeting_key,
}
FROM_FLAGD = FROM_BOTH | {
    "A fraction asked for as an integer": lossy_integers,
    "The flag set's metadata in a bulk reply": bulk_metadata,
    "A list that a JSONLogic rule compares": compared_lists,
    "The form of the sync document": sync_document,
    "A context that is no object": context_that_is_no_object,
    "A slash in a key, over OFREP": slashes,
    "Whole floats": whole_numbers,
}
FROM_RELAY = {
    "The relay's own metadata": cacheable,
    **FROM_BOTH,
    "A disabled flag": disabled_members,
    "Escaped keys": escaped_keys,
    "No context": missing_context,
    "Whole floats": whole_numbers,
}


def unexplained(ours, theirs, differences):
    found = {}
    for question in ours | theirs:
        replies = ours.get(question, ABSENT), theirs.get(question, ABSENT)
        for remove in differences:
            if same(*replies, one_number_type=False):
                break
            replies = remove(question, *replies)
        if not same(*replies, one_number_type=False):
            found[question] = replies
    return found


def compare(embedded, other, flags, protocols, differences):
    replies = []
    for backend in (embedded, other):
        backend.seed(flags)
        replies.append({question: it for ask in protocols for question, it in ask(backend, flags).items()})
    ours, theirs = replies
    assert {question.key for question in theirs} >= flags.keys()
    assert list(unexplained(ours, theirs, differences.values()).items())[:10] == []
    differing = unexplained(ours, theirs, ())
    ours, theirs = ({question: side.get(question, ABSENT) for question in differing} for side in replies)
    for title, remove in differences.items():
        others = [other for other in differences.values() if other is not remove]
        assert unexplained(ours, theirs, others), f"{title!r} is no longer a difference"


def test_the_replies_are_those_of_flagds_evaluator(server):
    protocols = [*OFREP, questions.grpc_replies, questions.connect_replies, questions.sync_replies]
    with opened(flagd()) as other:
        compare(server, other, FLAGD_FLAGS, protocols, FROM_FLAGD)


def test_the_ofrep_replies_are_those_of_go_feature_flags_relay(server):
    with opened(relay()) as other:
        with_logic = [key for key, flag in SUITE_FLAGS.items() if key.startswith("logic-")]
        compare(server, other, SUITE_FLAGS.without(with_logic), OFREP, FROM_RELAY)


def test_changes_are_announced_as_flagds_library_names_them(server):
    def announced(backend):
        backend.seed(CANONICAL)
        with channel_to(backend, "flagd-rpc") as channel:
            stream = channel.unary_stream("/flagd.evaluation.v2.Service/EventStream")(b"")
            events = [next(stream)]
            backend.change(changed().without(["wrong-flag"]).with_flags([Flag("new", value=1)]), [])
            return [MessageToDict(v2.EventStreamResponse.FromString(event)) for event in (*events, next(stream))]

    with opened(flagd()) as other:
        assert announced(server) == announced(other)


@pytest.mark.parametrize("title", FROM_FLAGD | FROM_RELAY)
def test_the_manual_lists_each_difference(title):
    assert f"\n| {title} |" in (ROOT / "docs/backends.md").read_text()


def test_ofrep_replies_have_the_members_and_values_that_the_protocol_allows(server):
    """The facts are from OFREP 0.3.0's OpenAPI document. DEFAULT and lists are our two known departures."""
    server.seed(FLAGD_FLAGS)
    reasons, types = set(), set()
    for question, reply in questions.ofrep_replies(server, FLAGD_FLAGS).items():
        assert reply.get("key") == question.key
        assert {type(it) for it in reply.get("metadata", {}).values()} <= {bool, str, int, float}
        assert {type(reply[name]) for name in ("variant", "errorDetails") if name in reply} <= {str}
        if code := reply.get("errorCode"):
            statuses = {"FLAG_NOT_FOUND": 404, "PARSE_ERROR": 400, "INVALID_CONTEXT": 400, "GENERAL": 400}
            assert reply.get("status", 400) == statuses[code]
        elif question.key is not None:
            assert reply.get("status", 200) == 200
            reasons.add(reply["reason"])
            types.add(type(reply.get("value", "")))
    assert reasons - {"STATIC", "TARGETING_MATCH", "SPLIT", "DISABLED", "UNKNOWN"} == {"DEFAULT"}
    assert types - {bool, str, int, float, dict} == {list}
