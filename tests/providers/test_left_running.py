"""In each language: what is seen of a provider's leftovers, what is not, and a provider with no shutdown."""

import pytest

from tck import Driver
from tck.providers.python.ownership import OVERLOOKED

from support import write
from support.adoptions import adoption, run_one
from support.commands import invoke
from support.drivers import node_module, node_provider, started, tampered, target, web_project
from support.languages import LANGUAGES, flawed_target
from support.schemas import conforming

QUICK = "Timeouts(event=0.5)"
SECOND_LIFE = "extended/shutdown/a-second-life-ends-as-cleanly-as-the-first"
UNEXAMINED = {
    "python": OVERLOOKED,
    "node": ("whatever is unref'd", "threads and sockets of native addons"),
    "browser": ("shared and service workers", "animation frames and event listeners"),
    "go": ("timers", "sockets", "threads of C libraries"),
    "java": ("sockets", "work on shared pools", "native threads"),
}
PYTHON = """
from openfeature.provider.no_op_provider import NoOpProvider
class Provider(NoOpProvider):
    def __init__(self, store):
        if {leaks}:
            threading.Thread(target=time.sleep, args=(5,), name="poller", daemon=True).start()
"""
JAVASCRIPT = """
const resolve = (key, value) => ({{ value }});
export default () => {{
  if ({leaks}) setInterval(() => {{}}, 1000);
  const resolvers = ["Boolean", "String", "Number", "Object"].map((type) => [`resolve${{type}}Evaluation`, resolve]);
  return {{ metadata: {{ name: "bare" }}, ...Object.fromEntries(resolvers) }};
}};
"""


def in_a_hurry(conformance):
    """Adds arguments to the file's adoption."""
    more = f"timeouts={QUICK}, capabilities={{'@clean-shutdown', '@lifecycle', '@reinitialization'}}"
    return write(conformance, conformance.read_text().removesuffix(")\n") + f", {more})\n")


def with_no_shutdown(folder, language, *, leaks):
    if language == "python":
        return in_a_hurry(adoption(folder, PYTHON.format(leaks=leaks)))
    if language in LANGUAGES:
        return in_a_hurry(flawed_target(folder, language, "HasNoShutdown" if leaks else "HasNoShutdownAndNeedsNone"))
    module = JAVASCRIPT.format(leaks=int(leaks))
    if language == "node":
        return in_a_hurry(target(folder, odd=node_module(folder, module)))
    return in_a_hurry(target(folder, odd=Driver.browser(write(web_project(folder) / "bare.mjs", module))))


def second_life(conformance):
    run = run_one(conformance, partial=True, only=[SECOND_LIFE])
    assert run.report, run.error
    return run.report.results[0]


@pytest.mark.parametrize("language", UNEXAMINED)
def test_a_provider_with_no_shutdown_is_asked_and_breaks_no_requirement(tmp_path, language):
    result = second_life(with_no_shutdown(tmp_path, language, leaks=True))
    assert (result.outcome, result.harm, result.contradicted) == ("failed", "resource", ())
    assert "with no shutdown method of its own" in result.failure.circumstances and not result.unexamined


@pytest.mark.parametrize("language", UNEXAMINED)
def test_one_that_starts_nothing_passes_and_the_report_says_what_was_not_examined(tmp_path, language):
    result = second_life(with_no_shutdown(tmp_path, language, leaks=False))
    assert result.outcome == "passed"
    assert tuple(kind for kind in result.unexamined if kind != "virtual threads") == UNEXAMINED[language]


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_child_process_is_seen_for_a_driver_that_does_not_look(tmp_path, language):
    result = second_life(in_a_hurry(flawed_target(tmp_path, language, "ChildOutlivesTheShutdown")))
    assert (result.harm, 'still running: ["child process sleep"]' in result.message) == ("resource", True)


def test_a_should_about_shutdown_is_only_quality_for_a_provider_that_has_none(tmp_path):
    capabilities = '{"@clean-shutdown", "@events", "@configuration-change"}'
    conformance = adoption(tmp_path, PYTHON.format(leaks=True), timeouts=QUICK, capabilities=capabilities)
    [result] = run_one(
        conformance, partial=True, only="*/a-provider-that-is-shut-down-no-longer-listens"
    ).report.results
    assert (result.harm, result.level, result.scenario.level) == ("resource", "quality", "should")


def test_a_process_of_the_modules_backend_is_not_the_providers(tmp_path):
    change = """
    if op == "hello": reply["result"]["examines"] = ["threads"]
    if op in ("seed", "stop"): subprocess.Popen(["sleep", "5"], stdout=subprocess.DEVNULL)
    """
    only = ["extended/shutdown/shutdown-does-not-wait-*"]
    run = run_one(target(tmp_path, odd=f"{tampered(tmp_path, change)!r}, timeouts={QUICK}"), partial=True, only=only)
    [result] = run.report.results
    assert (result.outcome, result.unexamined[:2]) == ("passed", ("timers", "sockets"))
    assert "child processes" not in result.unexamined


def test_a_driver_that_does_not_say_what_it_examines_claims_nothing(tmp_path):
    change = 'if op == "hello": del reply["result"]["examines"], reply["result"]["overlooks"]'
    result = second_life(in_a_hurry(target(tmp_path, old=tampered(tmp_path, change))))
    assert result.unexamined == ("unknown, since the driver does not say what it examines",)


def test_node_sees_a_worker_thread_and_not_what_is_unreferenced(tmp_path):
    members = """async initialize() {
      new Worker("setInterval(() => {}, 1000)", { eval: true });
      setInterval(() => {}, 1000).unref();
    }"""
    with started(
        node_provider(tmp_path, members, 'import { Worker } from "node:worker_threads";'), tmp_path
    ) as harness:
        assert harness.leaks(0.1).result == ["worker thread"]


def test_the_run_and_every_view_of_its_report_say_it(tmp_path):
    conformance = adoption(tmp_path, capabilities='{"@clean-shutdown"}')
    note = f"Not examined in 4 passed scenarios on what is left running: {'; '.join(OVERLOOKED)}."
    assert note in " ".join(invoke("run", conformance, "--report-dir", tmp_path / "reports").out.split())
    report = tmp_path / "reports/mine.json"
    assert note in " ".join(invoke("show", report).out.split())
    [shown] = conforming(invoke("show", report, "--format", "json").json, "show")["reports"]
    assert [one["unexamined"] for one in shown["scenarios"] if "unexamined" in one] == [list(OVERLOOKED)] * 4
    page = invoke("show", report, "--format", "html").out
    assert "Not examined in 4 passed" in page and f'["not examined","{OVERLOOKED[0]}' in page
