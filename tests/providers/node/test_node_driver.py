"""What the Node.js driver reports of a provider, with the real SDK."""

import json
import math
import re
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tck.core.adoption import Driver
from tck.core.errors import ProviderFault, SetupError
from tck.core.observations import Context, Request
from tck.core.values import Opaque, same
from tck.providers.harness import Tracking

from support import require_node, write
from support.drivers import FLAGS, begin, endpoint, harness_for, node_module, node_provider, started

# Its flag's key is an expression, so that one driver can show many kinds of answer.
EVALUATES_ITS_KEY = """
async resolve(type, key, fallback, context) { return eval(`(${key})`); }
hooks = [];
track(name, context, details) { return eval(name); }
"""
STRING = Request("string-flag", "string", "fallback")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("node")


@pytest.fixture(scope="module")
def harness(folder):
    with harness_for(node_provider(folder, EVALUATES_ITS_KEY)) as harness:
        yield harness


@pytest.fixture(scope="module")
def ask(harness, folder):
    begin(harness, folder)

    def ask(code, type="object", default=None, context=None, via="provider", **more):
        return harness.evaluate([Request(code, type, {} if default is None else default, context, via, **more)])[0]

    return ask


moments = st.datetimes(datetime(1900, 1, 1), timezones=st.sampled_from([UTC, timezone(timedelta(hours=-7))]))
leaves = st.none() | st.booleans() | st.integers(-(2**53) + 1, 2**53 - 1) | st.floats() | st.text()
names = st.text() | st.sampled_from(["$float", "$object", "__proto__", "toJSON"])
values = st.recursive(
    leaves | moments.map(lambda moment: moment.replace(microsecond=250000)),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3),
    max_leaves=8,
)


@given(values)
def test_an_attribute_comes_back_as_it_went(ask, value):
    assert same(ask("{ value: [context.it] }", context=Context(None, {"it": value})).value, [value])


def test_a_context_arrives_as_javascript_would_write_it(ask):
    context = Context("", {"at": datetime(2024, 2, 29, 12), "none": None})
    code = "{ value: [context.targetingKey, context.at.toISOString(), context.none === null, 'other' in context] }"
    assert ask(code, context=context).value == ["", "2024-02-29T12:00:00.000Z", True, False]


@pytest.mark.parametrize("via", ["client", "provider"])
def test_no_context_is_an_empty_one_since_the_sdk_always_gives_one(ask, via):
    assert ask("{ value: context }", via=via, style="minimal").value == {}


@pytest.mark.parametrize(
    ("number", "type", "expected"),
    [("10", "integer", 10), ("10", "float", 10.0), ("0.5", "integer", 0.5), ("2 ** 70", "integer", 2.0**70)],
)
def test_a_number_has_the_type_that_was_asked_for_where_it_can(ask, number, type, expected):
    assert same(ask(f"{{ value: {number} }}", type, 7).value, expected, one_number_type=False)


def test_what_is_not_plain_data_is_recorded_as_such(ask):
    found = ask("{ value: [new Map(), 1n, new Date(NaN), (a => (a.push(a), a))([]), NaN, { gone: undefined }] }").value
    assert [item.type for item in found[:3]] == ["Map", "bigint", "Date"]
    assert found[3] == [Opaque("Array", "circular or nested too deeply")]
    assert math.isnan(found[4])
    assert found[5] == {}


def test_a_direct_call_shows_what_the_client_hides(ask):
    code = "(() => { throw new RangeError('no code'); })()"
    assert ask(code).raised == "RangeError: no code"
    assert (ask(code, via="client").raised, ask(code, via="client").error_code) == (None, "GENERAL")
    assert ask("undefined").raised == "TypeError: it returned undefined, not details"


def test_an_error_with_a_code_is_an_answer_whatever_its_class(ask):
    answer = ask("Promise.reject(Object.assign(new Error('gone'), { code: 'FLAG_NOT_FOUND' }))", "float", 7.0)
    assert (answer.error_code, answer.error_message, answer.raised) == ("FLAG_NOT_FOUND", "gone", None)
    assert same(answer.value, 7.0, one_number_type=False)


def test_changed_arguments_are_named(ask):
    context = Context("u", {"list": [2, 1]})
    assert ask("context.list.sort(), { value: {} }", context=context).altered == ("context",)
    assert ask("fallback.more = 1, { value: {} }").altered == ("default",)
    assert ask("{ value: { ...context, ...fallback } }", context=context).altered == ()


def test_tampering_comes_after_the_record_and_spares_what_is_frozen(ask):
    shared = "{ value: (this.shared ??= { list: [] }) }"
    assert ask(shared, tamper=True).value == {"list": []}
    assert ask(shared).value == {"list": ["changed-by-the-caller"], "changed-by-the-caller": True}
    assert ask("{ value: Object.freeze([]) }", tamper=True).raised is None


@pytest.mark.parametrize(("together", "most"), [(False, 1), (True, 5)])
def test_calls_overlap_only_when_asked_to(ask, harness, together, most):
    code = (
        "(async () => { const n = (this.open = (this.open ?? 0) + 1); await 0; this.open--; return { value: n }; })()"
    )
    answers = harness.evaluate([Request(code, "integer", 0)] * 5, together=together)
    assert max(answer.value for answer in answers) == most


def test_a_large_batch_is_answered_in_order(ask, harness):
    requests = [Request("{ value: fallback }", "integer", number) for number in range(2500)]
    assert [answer.value for answer in harness.evaluate(requests)] == list(range(2500))


def test_tracking_gives_the_sdks_shape_and_reports_what_happened(ask, harness):
    details = {"value": 0, "attributes": {"gift": False}}
    assert harness.track(Tracking("this.got = [context, details]", Context("u"), details)).result == []
    assert ask("{ value: this.got }").value == [{"targetingKey": "u"}, {"value": 0, "gift": False}]
    assert harness.track(Tracking("delete details.gift", None, details, "provider")).result == ["details"]
    assert harness.track(Tracking("Promise.reject(new Error('lost'))", via="provider")).raised == "Error: lost"


def test_hooks_are_taken_through_their_stages(tmp_path):
    hooks = """hooks = [
        new (class Sloppy { before() { return 1; } after(c, d, hints) { hints.nested.depth++; } })(),
        { error() { throw new Error("oops"); }, finally(c) { c.context.list.pop(); } },
        {},
    ];"""
    with started(node_provider(tmp_path, hooks), tmp_path) as harness:
        sloppy, _, empty = harness.hooks(STRING).result
        _, late, _ = harness.hooks(Request("missing-flag", "string", "", Context("u", {"list": [1, 2]}))).result
    assert (sloppy["name"], sloppy["implements"], empty["implements"]) == ("Sloppy", ["before", "after"], [])
    assert [(run["returned"], run["altered"]) for run in sloppy["ran"][:2]] == [("number", []), ("nothing", ["hints"])]
    assert [(run["stage"], run["raised"], run["altered"]) for run in late["ran"][1:]] == [
        ("error", "Error: oops", []),
        ("finally", None, ["context"]),
    ]


def test_the_providers_events_are_told_from_the_sdks(tmp_path):
    with started(node_provider(tmp_path), tmp_path) as harness:
        harness.link.stop()
        assert harness.status() == "stale"
        assert [(event.kind, event.source) for event in harness.events(0)] == [
            ("ready", "provider"),
            ("ready", "sdk"),
            ("stale", "provider"),
        ]
        harness.release()
        harness.build(endpoint(tmp_path))
        assert harness.register().error_code == "GENERAL"
        assert [(event.kind, event.source) for event in harness.events(0)] == [("error", "provider"), ("error", "sdk")]


def test_only_what_the_provider_started_and_left_is_a_leak(tmp_path):
    module = """
    import { createServer, get } from "node:http";
    import { spawn } from "node:child_process";
    import { CorrectProvider, seed as serve } from "./correct.mjs";
    const server = createServer((_, reply) => reply.end("ok")).listen(0, "127.0.0.1");
    await new Promise((listening) => server.on("listening", listening));
    const url = `http://127.0.0.1:${server.address().port}`;
    let built = 0;
    export function seed(...given) { serve(...given); setInterval(() => {}, 1000); }
    class Provider extends CorrectProvider {
      async initialize() {
        console.log("starting");
        await (await fetch(url)).text();
        await new Promise((done) => get(url, (reply) => reply.resume().on("end", done)));
        setInterval(() => {}, 1000).unref();
        setTimeout(() => {}, 30);
        if (++built === 1) {
          setTimeout(() => setInterval(() => {}, 1000));
          createServer().listen(0, "127.0.0.1");
          spawn("sleep", ["3"], { stdio: "ignore" });
        }
        return super.initialize();
      }
    }
    export default () => new Provider();
    """
    with started(node_module(tmp_path, module), tmp_path) as harness:
        harness.shutdown()
        assert {"TCP server", "child process", "interval"} <= set(harness.leaks(0.1).result)
        harness.release()
        begin(harness, tmp_path).shutdown()
        assert harness.leaks(30).result == []


def test_a_retry_loop_is_a_leak_also_between_two_of_its_timers(tmp_path):
    members = "async onClose() { const again = () => setImmediate(() => setTimeout(again)); again(); }"
    with started(node_provider(tmp_path, members), tmp_path) as harness:
        harness.shutdown()
        assert all("timer" in harness.leaks(0.01).result for _ in range(20))


@pytest.mark.parametrize("members", ['runsOn = "client";', "runsOn = undefined; onContextChange() {}"])
def test_a_client_side_provider_is_a_set_up_error(tmp_path, members):
    with pytest.raises(SetupError, match="client-side"), started(node_provider(tmp_path, members), tmp_path):
        pass


def test_an_error_that_the_client_swallows_has_the_providers_own_frames(tmp_path):
    members = "async resolveStringEvaluation() { return parse(); }"
    with started(node_provider(tmp_path, members, "function parse() { return null.variant; }"), tmp_path) as harness:
        [answer] = harness.evaluate([STRING])
    assert answer.error_code == "GENERAL"
    assert [re.sub(r"^[\w-]+\.mjs:\d+ in (\w+\.)?", "", frame) for frame in answer.frames] == [
        "resolveStringEvaluation",
        "parse",
    ]


def test_a_provider_that_the_sdk_refuses_is_not_answered_for_by_the_last_one(tmp_path):
    members = 'runsOn = built++ ? "edge" : "server";'
    with started(node_provider(tmp_path, members, "let built = 0;"), tmp_path) as harness:
        harness.build(endpoint(tmp_path))
        assert "intended for use on the edge" in harness.register().raised
        assert (harness.status(), harness.events(0)) == ("not-ready", [])
        with pytest.raises(ProviderFault, match="not bound"):
            harness.evaluate([STRING])


def test_one_instance_can_serve_every_scenario_and_is_closed_once_in_each(tmp_path):
    module = """
    import { CorrectProvider } from "./correct.mjs";
    export { seed } from "./correct.mjs";
    const only = new (class extends CorrectProvider {
      async onClose() { this.metadata = { name: `${this.metadata.name}!` }; return super.onClose(); }
    })();
    export default async () => only;
    """
    with started(node_module(tmp_path, module), tmp_path) as harness:
        harness.release()
        assert begin(harness, tmp_path).evaluate([STRING])[0].value == "hi"
        assert harness.metadata().result == "correct!"


def test_the_sdks_multi_provider_can_be_asked_directly_and_has_the_sdks_version(tmp_path):
    module = """
    import { MultiProvider } from "@openfeature/server-sdk";
    import make from "./correct.mjs";
    export { seed } from "./correct.mjs";
    class Mine extends MultiProvider {}
    export default () => new Mine([{ provider: make() }]);
    """
    with started(node_module(tmp_path, module), tmp_path) as harness:
        assert harness.evaluate([Request("string-flag", "string", "", via="provider")])[0].value == "hi"
        assert harness.version() == harness.runtime().sdk_version == "1.23.0"


def test_the_factory_gets_the_endpoint_and_the_provider_the_base_context(tmp_path):
    module = """
    const { InMemoryProvider } = require("@openfeature/server-sdk");
    module.exports = (endpoint) => Object.assign(new InMemoryProvider(), {
      async initialize(context) { this.first = context; },
      async resolveObjectEvaluation(key, _, context) { return { value: { endpoint, first: this.first, context } }; },
    });
    module.exports.unavailable = module.exports;
    """
    base = Context("base", {"tenant": "a", "plan": "free"})
    with harness_for(node_module(tmp_path, module, "provider.cjs"), base=base) as harness:
        assert harness.has_unavailable_factory
        harness.build(endpoint(tmp_path, ports={"ofrep": 1, 8013: 2, ("relay", 80): 3}))
        harness.register()
        [answer] = harness.evaluate([Request("any", "object", {}, Context(None, {"plan": "pro"}), "provider")])
    told = answer.value["endpoint"]
    assert same(told["flags"], FLAGS.to_flagd())
    assert (told["rules"]["string-flag"], told["rules"]["targeting-key-flag"][0]["variant"]) == ([], "hit")
    assert told["ports"] == {"ofrep": 1, "8013": 2, "relay:80": 3}
    assert (told["host"], told["urls"]["relay:80"], told["tmpPath"]) == (
        "127.0.0.1",
        "http://127.0.0.1:3",
        str(tmp_path),
    )
    assert answer.value["first"] == base.flat()
    assert answer.value["context"] == {"targetingKey": "base", "tenant": "a", "plan": "pro"}
    assert answer.request.context == Context(None, {"plan": "pro"})


def test_no_kind_of_output_or_input_reaches_the_protocol(tmp_path, capfd):
    noise = """
    import { readFileSync, writeSync } from "node:fs";
    import { execSync } from "node:child_process";
    const chatter = () => {
      console.log('{"id": 4, "result": null}');
      process.stdout.write("no line end");
      writeSync(1, "as a fast logger does");
      execSync("echo from a child; cat", { stdio: "inherit" });
      readFileSync(0);
    };
    chatter();
    """
    members = "async resolve(...given) { chatter(); return super.resolve(...given); }"
    with started(node_provider(tmp_path, members, noise), tmp_path) as harness:
        assert [answer.value for answer in harness.evaluate([STRING] * 2)] == ["hi", "hi"]
    assert capfd.readouterr().err.count("no line endas a fast logger doesfrom a child") == 3


@pytest.mark.parametrize(
    ("module", "message", "detail"),
    [
        ("export default (", "does not import", "provider.mjs:1"),
        ('import "no-such-package";', "does not import", "no-such-package"),
        ("export const provider = 1;", "has no default export", None),
        ("export default {};", "is not a function", None),
        ("export default () => {};", "returned undefined, not a provider", None),
        ("export default (endpoint) => endpoint.a.b;", "The provider factory failed", "provider.mjs:1"),
    ],
)
def test_a_mistake_in_the_module_is_a_set_up_error(tmp_path, module, message, detail):
    with harness_for(node_module(tmp_path, module)) as harness, pytest.raises(SetupError, match=message) as caught:
        harness.build(endpoint(tmp_path))
    assert detail in caught.value.detail if detail else caught.value.detail is None
    assert "tck/providers/node" not in str(caught.value)


def test_an_exception_in_the_constructor_is_the_providers(tmp_path):
    with harness_for(node_provider(tmp_path, "constructor() { super(); throw new Error('no key'); }")) as harness:
        assert harness.build(endpoint(tmp_path)).raised == "Error: no key"


def test_the_sdk_is_the_one_in_the_modules_project(tmp_path):
    require_node()
    driver = Driver.node(write(tmp_path / "provider.mjs", "export default () => {};"), env={"NODE_PATH": ""})
    with harness_for(driver) as harness, pytest.raises(SetupError, match="npm install @openfeature/server-sdk"):
        harness.runtime()
    sdk = tmp_path / "node_modules/@openfeature/server-sdk"
    write(sdk / "package.json", json.dumps({"name": "@openfeature/server-sdk", "version": "1.7.0"}))
    write(sdk / "index.js", "exports.OpenFeature = {};")
    with harness_for(driver) as harness, pytest.raises(SetupError, match=r"1\.7\.0 is too old"):
        harness.runtime()
