"""The browser driver is truthful: a correct provider passes, a flawed one fails, and the set-up blames nobody."""

import contextlib
import http.server
import json
import textwrap
import threading
from types import SimpleNamespace

import pytest

from tck import Driver, SetupError
from tck.core.errors import Hang, ProviderFault
from tck.core.observations import Context, Request
from tck.providers.driver.client_side import ClientSideDriverHarness

from support import EXAMPLES, wait_until, write
from support.adoptions import failures, outcomes, run_one
from support.commands import invoke
from support.drivers import WEB, endpoint, harness_for, web_project

ADOPTION = """
from openfeature.evaluation_context import EvaluationContext
from tck import Adoption, Driver, Timeouts
from tck.backends import Embedded
web = Adoption("web", Embedded(), Driver.browser("{module}"), timeouts=Timeouts(event={event}), parallel=False)
"""
OWN = "extended/client-side/"
# Each flaw of tck.reference.defects.client_side that depends on what the driver reports, in one provider.
FLAWED = """
import { CorrectProvider } from "./correct-web.mjs";

class FlawedProvider extends CorrectProvider {
  pollMs = 60_000;

  // LastReplyWins
  accept(_, snapshot) {
    super.accept(this.body, snapshot);
    localStorage.setItem("last", JSON.stringify(snapshot));
  }

  // FailedChangeIsForgotten
  failToChange() {}

  // ChangeIsLeftToTheSdkToAnnounce. Without it, the SDK announces the change.
  announceChange() {}

  // StoreIsSharedByAllUsers
  async initialize(context) {
    this.snapshot = JSON.parse(localStorage.getItem("last"));
    if (!this.snapshot) await super.initialize(context);
  }

  // EachChangeStartsAPoller
  async onContextChange(...given) {
    await super.onContextChange(...given);
    setInterval(() => {}, 1000);
  }
}

export default (endpoint) => new FlawedProvider(endpoint);
"""
# Its factory runs the script that the test passes as the endpoint's tmpPath, and each flag gives what that returned.
SCRIPTED = """
export default async ({ tmpPath, urls }) => {
  const provider = { metadata: { name: "scripted" } };
  const value = await new (async () => {}).constructor("urls", "provider", "fail", tmpPath)(urls, provider, fail);
  const resolve = (key, fallback, context) => ({ value: key === "context" ? context : value });
  return { resolveBooleanEvaluation: resolve, resolveObjectEvaluation: resolve, ...provider };
};

function fail() {
  throw new RangeError("out of the blue");
}
"""
ANSWER = Request("answer", "object", {})


def test_a_correct_provider_passes_the_client_side_scenarios_and_its_driver_the_check(tmp_path):
    target = write(web_project(tmp_path) / "conformance.py", ADOPTION.format(module="correct-web.mjs", event=12))
    found = outcomes(run_one(target, partial=True, only=[f"{OWN}*", "extended/instances/the-older-*"]))
    assert set(found.values()) == {"passed"}, found
    checks = invoke("driver", "check", target, "--format", "json").json["drivers"][0]["checks"]
    assert {check["id"] for check in checks if check["outcome"] != "kept"} == {
        "whole-floats",
        "unknown-request",
        "event-loop",
    }
    assert "context" in [check["id"] for check in checks]


def test_each_flaw_fails_its_scenario_as_in_python(tmp_path):
    write(web_project(tmp_path) / "flawed.mjs", FLAWED)
    target = write(tmp_path / "conformance.py", ADOPTION.format(module="flawed.mjs", event=2))
    flawed = [
        "the-later-of-two",
        "a-change-that-fails",
        "what-was-stored",
        "shutdown-ends-what",
        "the-provider-itself-announces-the",
    ]
    run = run_one(target, partial=True, only=[f"{OWN}{start}*" for start in (*flawed, "the-new-contexts")])
    harms = {r.id.removeprefix(OWN): str(r.harm) for r in run.report.results if r.outcome.is_failure}
    assert harms == {
        "the-later-of-two-changes-wins-when-its-reply-comes-first": "wrong-value",
        "a-change-that-fails-does-not-pass-for-a-success": "wrong-value",
        "what-was-stored-for-one-user-is-not-served-to-the-next": "wrong-value",
        "shutdown-ends-what-the-changes-started": "resource",
        "the-provider-itself-announces-the-new-context": "signal",
    }, failures(run)
    assert [result.contradicted for result in run.report.results if result.breaks_a_must] == [("2.8.4",)]


def test_a_provider_with_no_handler_of_context_changes_breaks_no_must_by_announcing_none(tmp_path):
    module = """export default () => ({
      metadata: { name: "local" },
      resolveBooleanEvaluation: () => ({ value: true }),
      resolveStringEvaluation: (_, __, user) => ({ value: /^5c3d/.test(user.targetingKey) ? "hit" : "miss" }),
    });"""
    write(web_project(tmp_path) / "local.mjs", module)
    adoption = ADOPTION.format(module="local.mjs", event=0.5)
    only = [f"{OWN}the-provider-itself-announces-the*"]
    run = run_one(write(tmp_path / "conformance.py", adoption), partial=True, only=only)
    assert run.report, run.error
    [result] = run.report.results
    assert (result.outcome, result.failure_level) == ("failed", "quality")


def test_the_sdks_own_provider_gives_a_sound_report_that_is_marked_as_client_side(tmp_path):
    web_project(tmp_path)
    done = invoke("run", EXAMPLES / "web_in_memory.py", "--suite", "core", "--report-dir", tmp_path / "reports")
    assert done.code == 0, done.out + done.err
    report = tmp_path / "reports/web-in-memory.json"
    assert json.loads(report.read_text())["sdk"] == {"name": "@openfeature/web-sdk", "version": "1.10.0"}
    assert invoke("verify", report).code == 0
    assert "client-side" in (shown := invoke("show", report).out)
    assert "pkg:npm/%40openfeature/web-sdk@1.10.0" in shown


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """Starts a provider whose factory runs a script, in one browser for all the tests."""
    module = write(web_project(tmp_path_factory.mktemp("page")) / "scripted.mjs", SCRIPTED)
    with harness_for(Driver.browser(module), ready=2) as plain:
        harness = ClientSideDriverHarness.instead_of(plain)

        def start(script, port=None):
            with contextlib.suppress(ProviderFault):
                harness.release()
            assert harness.build(endpoint(textwrap.dedent(script), ports={"http": port} if port else {})).raised is None
            harness.register()
            return harness

        start("")
        yield start


@contextlib.contextmanager
def server(cors=True):
    """On loopback. It notes each request, and holds one for /stream or /late until it closes."""
    paths, done = [], threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            if self.path == "/late":
                done.wait()
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            if cors:
                self.send_header("Access-Control-Allow-Origin", "*")
            self.end_headers()
            if self.path == "/stream":
                self.wfile.write(b"data: hello\n\n")
                done.wait()

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        yield SimpleNamespace(port=listener.server_port, url=f"http://127.0.0.1:{listener.server_port}", paths=paths)
        done.set()
        listener.shutdown()


def answer(harness):
    return harness.evaluate([ANSWER])[0].value


VISIT = """
    const before = [localStorage.length, sessionStorage.length, document.cookie, (await indexedDB.databases()).length];
    localStorage.a = sessionStorage.a = "1";
"""
DEEPER = 'document.cookie = "a=1"; await new Promise((done) => (indexedDB.open("a").onsuccess = done));'


@pytest.mark.parametrize(("more", "kept"), [("", [1, 1, "", 0]), (DEEPER, [1, 1, "a=1", 1])], ids=["web", "all"])
def test_storage_is_fresh_for_each_provider_unless_it_is_a_second_visit(page, more, kept):
    script = f"{VISIT} {more} return before;"
    page(script).keep_storage()
    assert answer(page(script)) == kept
    assert answer(page(script)) == [0, 0, "", 0]


def test_the_page_reaches_the_endpoint_and_no_other_server(page):
    with server() as backend, server() as other:
        script = f"""
            const reach = (url) => fetch(url, {{ mode: "no-cors" }}).then(() => "reached", () => "kept from it");
            new Image().src = "{other.url}/image";
            navigator.sendBeacon("{other.url}/beacon");
            window.open("{other.url}/window");
            location.href = "{other.url}/navigation";
            await new Promise((done) => (new WebSocket("ws://127.0.0.1:{other.port}").onerror = done));
            return [await reach("{other.url}/fetch"), await reach(urls.http)];
        """
        assert answer(page(script, backend.port)) == ["kept from it", "reached"]
        assert (backend.paths, other.paths) == (["/"], [])


def test_what_is_left_running_is_named_and_is_gone_for_the_next_provider(page):
    with server() as backend:
        script = """
            setInterval(() => {}, 1000), setTimeout(() => {}, 60_000), clearTimeout(setTimeout(() => {}, 60_000));
            await new Promise((done) => (new EventSource(`${urls.http}/stream`).onmessage = done));
        """
        assert page(script, backend.port).leaks(0).result == ["EventSource", "interval", "request", "timer"]
        assert page("", backend.port).leaks(0).result == []


@pytest.mark.parametrize("script", ["queueMicrotask(fail)", "Promise.resolve().then(fail)"])
def test_an_uncaught_error_is_the_providers_fault_and_not_the_next_ones(page, script):
    with pytest.raises(ProviderFault, match=r"not caught in the page: RangeError: out of the blue\n.*scripted.mjs:9"):
        page(script).release()
    assert answer(page("return [1]")) == [1]


def test_an_error_after_the_release_is_a_late_crash_of_that_providers_scenario(page):
    harness = page("")
    with server() as backend:
        harness.scenario = "the owner"
        page("fetch(`${urls.http}/late`).finally(() => queueMicrotask(fail))", backend.port).release()
    [crash] = wait_until(harness.late_crashes)
    assert (crash.scenario, "RangeError: out of the blue" in crash.message) == ("the owner", True)
    assert answer(page("return [1]")) == [1]


def test_a_start_that_never_ends_is_given_up_without_losing_the_browser(page):
    process = page("").link.connect()
    with pytest.raises(Hang):
        page("provider.initialize = () => new Promise(() => {})")
    assert page("").link.connect() is process


def test_a_context_is_set_before_it_is_asked_about_and_a_refused_one_gets_no_other_ones_answer(page):
    harness = page("provider.onContextChange = async (_, { bad }) => bad && fail()")
    contexts = [Context("ann", {"n": 1}), Context("ann", {"n": True}), Context(None, {"bad": True}), None]
    answers = harness.evaluate([Request("context", "object", {"default": 1}, context) for context in contexts])
    assert [json.dumps(each.value) for each in answers] == [
        '{"n": 1, "targetingKey": "ann"}',
        '{"n": true, "targetingKey": "ann"}',
        '{"default": 1}',
        "{}",
    ]
    assert answers[2].error_message == "the change of context failed: RangeError: out of the blue"
    events = [event.kind for event in harness.events(0) if event.kind != "reconciling"]
    assert events == ["ready", "context-changed", "context-changed", "error", "context-changed"]


def test_a_resolver_that_returns_a_promise_is_not_waited_for(page):
    harness = page("provider.resolveObjectEvaluation = async () => ({ value: {} })")
    assert "returned a promise" in harness.evaluate([Request("answer", "object", {}, via="provider")])[0].raised


def test_a_server_side_provider_is_sent_to_the_other_driver(page):
    with pytest.raises(SetupError, match=r"use Driver\.node"):
        page("provider.runsOn = 'server'")


def test_a_factory_that_asks_only_for_a_missing_port_is_refused(page):
    with pytest.raises(SetupError, match=r"(?s)no port flagd-rpc.*It has http.*flagd extra"):
        page("urls['flagd-rpc']", port=1)
    assert answer(page("return [urls['flagd-rpc'] ?? urls.http, urls]", port=1)) == [
        "http://127.0.0.1:1",
        {"http": "http://127.0.0.1:1"},
    ]


def test_a_backend_that_is_out_of_the_pages_reach_is_no_fault_of_the_providers(tmp_path):
    module = write(web_project(tmp_path) / "scripted.mjs", SCRIPTED)
    with server(cors=False) as backend, server() as other, harness_for(Driver.browser(module)) as harness:
        for url, said in ((other.url, f"asked {other.url}, and not the backend"), (backend.url, "allow it by CORS")):
            script = f"provider.initialize = () => fetch('{url}')"
            harness.build(endpoint(script, ports={"http": backend.port}))
            with pytest.raises(SetupError, match=said):
                harness.register()
                harness.release()
        assert other.paths == []


@pytest.mark.parametrize(
    ("installed", "source", "options", "said"),
    [
        ([], "", {}, "npm install --save-dev @openfeature/web-sdk esbuild playwright-core"),
        (["@openfeature", "playwright-core"], "", {}, "esbuild is not installed"),
        (None, 'import "node:fs";', {}, "(?s)cannot be bundled for the browser.*none of Node's own"),
        (None, "export default ( => {", {}, r'provider.mjs:1:17: ERROR: Unexpected "=>"$'),
        (None, "", {"browser": "no-such-browser"}, "there is no browser no-such-browser"),
        (None, "", {"env": {"TCK_BROWSER": "false"}}, r"false did not start.\n.*\nName a Chromium"),
    ],
)
def test_a_broken_set_up_says_what_to_do(tmp_path, installed, source, options, said):
    if installed is not None:
        (tmp_path / "node_modules").mkdir()
        for name in installed:
            (tmp_path / "node_modules" / name).symlink_to(WEB / "node_modules" / name)
    module = write(web_project(tmp_path) / "provider.mjs", source)
    with pytest.raises(SetupError, match=said), harness_for(Driver.browser(module, cwd=tmp_path, **options)) as harness:
        harness.runtime()
