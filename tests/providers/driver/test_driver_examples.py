"""The published providers that run behind a driver. `make matrix` puts the full suite to them."""

import json
import re

import pytest

from support import EXAMPLES, ROOT, require, require_node
from support.commands import invoke
from support.drivers import JAVASCRIPT
from support.languages import LANGUAGES, require_toolchain

JS_SDK = {"name": "@openfeature/server-sdk", "version": "1.23.0"}


@pytest.mark.parametrize(
    ("target", "language", "version", "sdk"),
    [
        ("js_in_memory.py", "javascript", "1.23.0", JS_SDK),
        ("js_ofrep.py", "javascript", "0.1.3", JS_SDK),
        ("js_flagd.py:js_flagd_rpc", "javascript", "0.16.1", JS_SDK),
        ("go_ofrep.py", "go", "0.1.7", {"name": "github.com/open-feature/go-sdk", "version": "1.20.0"}),
        ("java_ofrep.py", "java", "0.0.2", {"name": "dev.openfeature:sdk", "version": "1.22.0"}),
        ("flagsmith_offline.py", "python", "1.0.0", {"name": "openfeature-sdk", "version": "0.9.0"}),
        ("in_memory_newest.py", "python", "0.11.0", {"name": "openfeature-sdk", "version": "0.11.0"}),
    ],
)
def test_a_published_provider_has_its_known_deviations_and_a_sound_report(tmp_path, target, language, version, sdk):
    if language == "javascript":
        require_node(JAVASCRIPT)
    elif language in LANGUAGES:
        require_toolchain(language)
    else:
        environment = ".venvs/flagsmith" if target.startswith("flagsmith") else ".venvs/sdk-0.11.0"
        require((ROOT / environment).is_dir(), environment)
    arguments = ("--suite", "core", "--expect-deviations", "--workers", 1, "--report-dir", tmp_path)
    done = invoke("run", EXAMPLES / target, *arguments, env={"TCK_TIMEOUT_SCALE": "5"})
    assert done.code == 0, done.out + done.err
    [report] = tmp_path.glob("*.json")
    envelope = json.loads(report.read_text())
    assert (envelope["provider"]["language"], envelope["provider"]["version"]) == (language, version)
    assert envelope["sdk"] == sdk
    assert invoke("verify", report).code == 0
    kind = {"go": "golang", "java": "maven", "javascript": "npm", "python": "pypi"}[language]
    assert re.search(rf"pkg:{kind}/\S+@v?{version}", invoke("show", report).out)


@pytest.mark.parametrize(
    ("language", "differing"),
    [("javascript", []), ("go", ["checkout/layout"]), ("java", ["checkout/gift-wrap-is-disabled"])],
)
def test_flagds_providers_differ_between_languages_as_the_manual_says(tmp_path, language, differing):
    require_node(JAVASCRIPT) if language == "javascript" else require_toolchain(language)
    stacks = (f"{EXAMPLES}/equivalence/languages.py:{name}" for name in ("python", language))
    done = invoke("equivalence", *stacks, "--fixtures", EXAMPLES / "equivalence/fixtures", "--out", tmp_path)
    assert "15 of 15 cases were really compared" in done.out, done.out + done.err
    assert re.findall(r'finding = "case:different:(.+):', done.out) == differing
