from playwright.sync_api import sync_playwright

from tck.backends.protocol import Fault

from support import require
from support.browser import _QUIET, chromium_path

FETCH = """async ([url, header]) => {
  const headers = { "Content-Type": "application/json", Authorization: "Bearer x" };
  try {
    const reply = await fetch(url, { method: "POST", headers, body: '{"flagKey": "string-flag"}' });
    return [reply.status, reply.headers.has(header)];
  } catch {
    return "blocked";
  }
}"""


def test_a_page_of_another_origin_reaches_the_providers_ports_and_not_the_control_api(server, stock):
    require(chromium_path(), "Chromium")
    testbed = server._tck_testbed
    ofrep, rpc = (f"http://127.0.0.1:{server.ports()[name]}" for name in ("ofrep", "flagd-rpc"))
    only_loopback = [f"{word}, EXCLUDE 127.0.0.1" if "resolver-rules" in word else word for word in _QUIET]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium_path(), args=only_loopback).new_page()
        page.goto(f"{stock().url}/healthz")

        def fetch(url, header="Content-Type"):
            return page.evaluate(FETCH, [url, header])

        before = testbed.traffic()
        assert fetch(f"{ofrep}/ofrep/v1/evaluate/flags", "ETag") == [200, True]
        assert fetch(f"{rpc}/flagd.evaluation.v1.Service/ResolveString") == [200, True]
        assert fetch(f"{rpc}/flagd.evaluation.v1.Service/ResolveInt") == [400, True]
        assert fetch(f"{ofrep}/elsewhere") == [404, True]
        assert testbed.traffic() == before + 4
        assert fetch(f"{testbed.api.url}/stop") == "blocked"
        testbed.inject(Fault("status", 429))
        assert fetch(f"{ofrep}/ofrep/v1/evaluate/flags/string-flag", "Retry-After") == [429, True]
