"""The stream names the package and the versions, the envelope is held to it, and every format shows them."""

import json
from importlib.metadata import version

import pytest

from tck.core.version import VERSION
from tck.providers.driver.protocol import read_version
from tck.verification.verifying import verify

from support import EXAMPLES, require_node, tck, write
from support.commands import invoke
from support.reports import Forgery, real_report, real_report_path
from support.schemas import conforming
from support.verifying import codes

PURL = f"pkg:pypi/openfeature-provider-ofrep@{version('openfeature-provider-ofrep')}"
ADOPTION = """
    from openfeature.contrib.provider.ofrep import OFREPProvider
    from tck import Adoption
    from tck.backends import Embedded

    mine = Adoption("mine", Embedded(), lambda e: OFREPProvider(e.url("ofrep")), capabilities=(), version="9-custom")
"""


@pytest.fixture(scope="module")
def envelope(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tested")
    ci = {"CI_JOB_URL": "https://ci.test/jobs/7", "CI_COMMIT_SHA": "c0ffee1"}
    tck("run", write(folder / "mine.py", ADOPTION), "--suite", "core", "--report-dir", folder, env=ci)
    return folder / "mine.json"


def test_the_stream_has_the_installed_package_whatever_version_the_adoption_claims(envelope):
    [report] = conforming(invoke("verify", envelope, "--format", "json").json, "verify")["reports"]
    assert (report["provenance"]["purl"], report["provenance"]["backendVersion"]) == (PURL, f"provider-tck {VERSION}")
    assert (report["verdict"], verify(envelope).envelope.provider.version) == ("sound", "9-custom")


def test_nodes_driver_names_a_scoped_package():
    require_node(EXAMPLES / "javascript")
    report = verify(real_report_path(str(EXAMPLES / "js_in_memory.py"), "full")).report
    assert report.purl == f"pkg:npm/%40openfeature/server-sdk@{report.envelope.sdk.version}"


def test_a_driver_may_answer_with_a_version_alone_but_not_with_a_false_purl():
    assert vars(read_version("1.0")) == {"version": "1.0", "purl": None}
    assert vars(read_version({"version": "v1", "purl": "pkg:golang/a/b@v1"})) == {
        "version": "v1",
        "purl": "pkg:golang/a/b@v1",
    }
    with pytest.raises(ValueError, match="package URL"):
        read_version({"purl": "acme"})


@pytest.mark.parametrize(
    ("part", "member", "text"),
    [
        ("provider", "name", "Better"),
        ("provider", "version", "10"),
        ("provider", "version", None),
        ("provider", "language", "go"),
        ("provider", "configuration", "other"),
        ("sdk", "name", "other"),
        ("sdk", "version", "1.0"),
        ("backend", "description", "the vendor's production service"),
    ],
)
def test_an_envelope_that_was_edited_to_name_something_else_is_unsound(envelope, tmp_path, part, member, text):
    report = Forgery.of(envelope)
    report.envelope[part] = {name: held for name, held in (report.envelope[part] | {member: text}).items() if held}
    verification = verify(report.save(tmp_path, identity=False))
    assert (verification.exit_code, codes(verification)) == (1, {"identity-mismatch"})
    assert verification.problems[0].message.startswith(f"{part}.{member} is ")


@pytest.mark.parametrize(
    ("command", "format"),
    [
        *(("verify", format) for format in ("text", "markdown", "json")),
        *(("show", format) for format in ("text", "markdown", "json", "junit", "badge", "html")),
    ],
)
def test_every_format_shows_the_provenance(envelope, command, format):
    out = invoke(command, envelope, "--format", format).out.replace("\\", "")
    facts = ("openfeature-provider-ofrep", f"provider-tck {VERSION}", "ci.test/jobs/7", "c0ffee1")
    assert [fact for fact in facts if fact not in out] == []


def test_only_a_sound_report_gets_a_headline(tmp_path):
    sound, unchecked = real_report().save(tmp_path, "a"), real_report().save(tmp_path, "b", digest=False)
    one, other = json.loads(invoke("verify", tmp_path, "--format", "json").out)["reports"]
    assert one["headline"].startswith("everyday: no failure")
    assert (one["assessment"]["meetsEveryMust"], other["headline"], other["assessment"]) == (True, None, None)
    assert (one["headline"] in invoke("verify", sound).out, "MUST" in invoke("verify", unchecked).out) == (True, False)
