"""The requests that are put to each server, and the replies in a form that can be compared."""

import contextlib
import http.client
import json
from typing import NamedTuple
from urllib.parse import quote

import grpc
import httpx
from google.protobuf.json_format import MessageToDict
from openfeature.schemas.protobuf.flagd.evaluation.v1 import evaluation_pb2 as v1
from openfeature.schemas.protobuf.flagd.evaluation.v2 import evaluation_pb2 as v2
from openfeature.schemas.protobuf.flagd.sync.v1 import sync_pb2

from tck import Flag, FlagSet
from tck.files.documents import read_flags

from support import ROOT
from support.testbeds import CANONICAL

_EXTENDED = read_flags(ROOT / "features/flags/extended.json")
DATE_FLAG = _EXTENDED["rule-on-date"]  # Its operator is our own, so no other server is given it.
SUITE_FLAGS = CANONICAL.with_flags(flag for flag in _EXTENDED.values() if flag is not DATE_FLAG)


def _flag(default="miss", **members):
    return {"state": "ENABLED", "variants": {"miss": "miss", "hit": "hit"}, "defaultVariant": default, **members}


# What only flagd's format can say.
FLAGD_FLAGS = FlagSet.from_flagd(
    {
        "$evaluators": {"staff": {"ends_with": [{"var": "referrer"}, "c/d"]}},
        "metadata": {"set": "all", "owner": "nobody"},
        "flags": {
            "no-default": _flag(None),
            "rule-and-no-default": _flag(None, targeting={"if": [{"==": [{"var": "plan"}, "pro"]}, "hit", None]}),
            "shared-rule": _flag(targeting={"if": [{"$ref": "staff"}, "hit", None]}),
            "split": _flag(targeting={"fractional": [["hit", 50], ["miss", 50]]}),
            "unknown-operator": _flag(targeting={"if": [{"no-such-operator": []}, "hit", None]}),
            "unknown-variant": _flag(targeting={"if": [True, "other", None]}),
        },
    }
).with_flags([*SUITE_FLAGS.values(), Flag("vast", value=2**70)])

KINDS = {"boolean": "Boolean", "string": "String", "integer": "Int", "float": "Float", "object": "Object"}
ABSENT_KEYS = ["missing-flag", "STRING-FLAG", " string-flag", "string-flag/", "a/../string-flag", "%", "🚩", "x" * 2000]
_RULES = [rule for flag in SUITE_FLAGS.values() for rule in flag.rules]
CONTEXTS = {
    "empty": {},
    **{f"{rule.attribute}={rule.value!r}": {"targetingKey": "user", rule.attribute: rule.value} for rule in _RULES},
    **{
        f"all {value!r}": {rule.attribute: value for rule in _RULES} | {"targetingKey": "user"}
        for value in (None, True, False, 0, 1, 42.0, 1234, "", "0", "42", "true", "PRO", [], ["pro"], {"a": 1})
    },
}
BODIES = {
    "no body": b"",
    "no context": b"{}",
    "a null context": b'{"context": null}',
    "a null targeting key": b'{"context": {"targetingKey": null}}',
    "a number as targeting key": b'{"context": {"targetingKey": 5}}',
    "an unknown member": b'{"context": {}, "other": 1}',
    "a number as context": b'{"context": 5}',
    "a list as context": b'{"context": []}',
    "a list": b"[]",
    "cut short": b'{"context": {',
    "NaN": b'{"context": {"n": NaN}}',
}


class Question(NamedTuple):
    """`how` is the method, and `given` names one of CONTEXTS or BODIES."""

    how: str
    key: str | None
    given: str


def _cases(flags):
    """Each flag with no context, and with one for each of its rules. Bulk requests try every context on every flag."""
    yield from ((key, "empty") for key in (*flags, *ABSENT_KEYS))
    for key, flag in flags.items():
        yield from ((key, f"{rule.attribute}={rule.value!r}") for rule in flag.rules)


def unescaped_replies(backend, _):
    """Paths as a provider sends them that does not escape keys. httpx would mend them."""
    found = {}
    for key in ("100%", "%zz", "with+plus", "team:checkout", "string-flag?query", "string-flag/child"):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", backend.ports()["ofrep"])) as connection:
            headers = {"Content-Type": "application/json"}
            connection.request("POST", f"/ofrep/v1/evaluate/flags/{key}", '{"context": {}}', headers)
            reply = connection.getresponse()
            value = json.load(reply)["value"] if reply.status == 200 else None
            found[Question("ofrep unescaped", key, "empty")] = {"status": reply.status, "value": value}
    return found


def ofrep_replies(backend, flags):
    found = {}
    url = f"http://127.0.0.1:{backend.ports()['ofrep']}/ofrep/v1/evaluate/flags"
    with httpx.Client(trust_env=False, timeout=60, headers={"Content-Type": "application/json"}) as client:

        def ask(key, given):
            content = BODIES[given] if given in BODIES else json.dumps({"context": CONTEXTS[given]})
            reply = client.post(url if key is None else f"{url}/{quote(key, safe='')}", content=content)
            is_json = "json" in reply.headers.get("Content-Type", "")
            return {"status": reply.status_code, **(reply.json() if is_json else {})}

        for key, given in (*_cases(flags), *(("string-flag", name) for name in BODIES)):
            found[Question("ofrep", key, given)] = ask(key, given)
        for given in (*CONTEXTS, *BODIES):
            reply = ask(None, given)
            listed = reply.pop("flags", ())
            if given in CONTEXTS:
                found |= {Question("ofrep bulk", flag["key"], given): flag for flag in listed}
            found[Question("ofrep bulk", None, given)] = reply
    return found


def channel_to(backend, name):
    options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
    return grpc.insecure_channel(f"127.0.0.1:{backend.ports()[name]}", options)


def _typed_cases(flags):
    for key, given in _cases(flags):
        yield from ((kind, key, given) for kind in (KINDS.values() if given == "empty" else [KINDS[flags[key].type]]))
    yield "String", "", "empty"


def grpc_replies(backend, flags):
    found = {}
    with channel_to(backend, "flagd-rpc") as channel:

        def ask(messages, method, **fields):
            call = channel.unary_unary(f"/{messages.DESCRIPTOR.package}.Service/{method}")
            try:
                reply = call(getattr(messages, f"{method}Request")(**fields).SerializeToString())
            except grpc.RpcError as error:
                return {"code": error.code().name}
            return MessageToDict(getattr(messages, f"{method}Response").FromString(reply))

        for kind, key, given in _typed_cases(flags):
            for version, messages in (("v1", v1), ("v2", v2)):
                reply = ask(messages, f"Resolve{kind}", flag_key=key, context=CONTEXTS[given])
                found[Question(f"{version} Resolve{kind}", key, given)] = reply
        for given in CONTEXTS:
            reply = ask(v1, "ResolveAll", context=CONTEXTS[given])
            found |= {Question("v1 ResolveAll", key, given): flag for key, flag in reply.pop("flags").items()}
            found[Question("v1 ResolveAll", None, given)] = reply
    return found


def connect_replies(backend, flags):
    found = {}
    url = f"http://127.0.0.1:{backend.ports()['flagd-rpc']}/flagd.evaluation.v2.Service/Resolve"
    with httpx.Client(trust_env=False, timeout=60, headers={"Content-Type": "application/json"}) as client:

        def ask(kind, content):
            reply = client.post(url + kind, content=content)
            body = reply.json(parse_int=float)  # To protobuf, 10 and 10.0 are the same double.
            body.pop("message", None)
            return {"status": reply.status_code, **body}

        for kind, key, given in _typed_cases(flags):
            content = json.dumps({"flagKey": key, "context": CONTEXTS[given]})
            found[Question(f"connect Resolve{kind}", key, given)] = ask(kind, content)
        found |= {Question("connect ResolveString", None, name): ask("String", body) for name, body in BODIES.items()}
    return found


def sync_replies(backend, _):
    with channel_to(backend, "flagd-sync") as channel:
        service = "/flagd.sync.v1.FlagSyncService/"
        replies = {
            "SyncFlags": next(channel.unary_stream(service + "SyncFlags")(b"")),
            "FetchAllFlags": channel.unary_unary(service + "FetchAllFlags")(b""),
        }
        metadata = sync_pb2.GetMetadataResponse.FromString(channel.unary_unary(service + "GetMetadata")(b""))
    found = {Question("GetMetadata", None, "empty"): MessageToDict(metadata)}
    for how, reply in replies.items():
        message = MessageToDict(getattr(sync_pb2, f"{how}Response").FromString(reply))
        document = json.loads(message.pop("flagConfiguration")) | message
        found |= {Question(how, key, "empty"): flag for key, flag in document.pop("flags").items()}
        found[Question(how, None, "empty")] = document
    return found
