"""`tck show -o FOLDER/`."""

import functools
import http.server
import json
import threading

import pytest
from playwright.sync_api import expect

from tck.show.site.addresses import segment
from tck.show.site.history import version_order

from support import write
from support.commands import invoke
from support.reports import real_report
from support.schemas import conforming
from support.showing import FAILED, HOSTILE, KINDS, sample

OTHER = "core/errors/a-flag-that-does-not-exist-is-not-found"
HOME = "providers/pypi/provider-tck/acme"


def release(folder, version, *failing, name="acme", forged=False, **options):
    report = real_report()
    for id in failing:
        report.fail(id, f"wrong in {id.split('/')[1]}")
    report.envelope["provider"]["version"] = version
    path = report.save(folder / "in" / str(len(list(folder.glob("in/*")))), name, **options)
    if forged:
        stream = path.with_suffix(".ndjson")
        stream.write_bytes(stream.read_bytes().replace(b'"provider-tck"', b'"provider-TCK"', 1))
    return path


def build(folder, *reports, code=0):
    finished = invoke("show", *reports or [folder / "in"], "-o", f"{folder}/site/")
    assert finished.code == code, finished.err
    return conforming(json.loads((folder / "site/index.json").read_bytes()), "site-index")


def files(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def three_releases(folder):
    release(folder, "1.10.0", OTHER)
    release(folder, "1.2.0", FAILED)
    release(folder, "1.9.0")


def test_releases_are_in_order_with_what_each_fixed_and_what_regressed(tmp_path):
    three_releases(tmp_path)
    [provider] = build(tmp_path)["providers"]
    first, second, third = provider["releases"]
    assert ([one["version"] for one in provider["releases"]], provider["latest"]) == (["1.2.0", "1.9.0", "1.10.0"], 2)
    changes = [
        [[it["scenarios"] for it in one["changes"][kind]] for kind in ("fixed", "regressed")] for one in (second, third)
    ]
    assert (first["changes"], changes) == (None, [[[[FAILED]], []], [[], [[OTHER]]]])
    assert third["reports"][0]["page"] == f"{HOME}/1.10.0.html" and third["reports"][0]["ranAt"]
    site = files(tmp_path / "site")
    assert site[provider["badge"]] == site[f"{HOME}/1.10.0.svg"] != site[f"{HOME}/1.9.0.svg"]


def test_addresses_stay_as_reports_are_added_and_the_same_reports_give_the_same_bytes(tmp_path):
    release(tmp_path, "1.0.0")
    build(tmp_path)
    before = files(tmp_path / "site")
    build(tmp_path)
    assert files(tmp_path / "site") == before
    release(tmp_path, "0.9.0")
    release(tmp_path, "1.0.0", name="ACME")
    release(tmp_path, "1.0.0", FAILED, digest=False)
    assert len(build(tmp_path)["providers"]) == 2
    after = files(tmp_path / "site")
    assert before.keys() < after.keys() and after[f"{HOME}/1.0.0.html"] == before[f"{HOME}/1.0.0.html"]


def test_a_report_that_fails_verification_is_marked_and_never_the_latest(tmp_path):
    release(tmp_path, "1.0.0", FAILED)
    release(tmp_path, "1.0.0", forged=True)
    release(tmp_path, "2.0.0", forged=True)
    release(tmp_path, "3.0.0", digest=False)
    release(tmp_path, "1.0.0", name="liar", forged=True)
    acme, liar = build(tmp_path)["providers"]
    statuses = [[report["verification"] for report in one["reports"]] for one in acme["releases"]]
    assert statuses == [["verified", "failed verification"], ["failed verification"], ["not fully checked"]]
    assert (acme["latest"], liar["latest"], acme["releases"][1]["changes"]) == (0, None, None)
    assert "failed verification" in (tmp_path / "site" / liar["badge"]).read_text()


def test_only_its_own_unedited_files_are_replaced_or_removed(tmp_path):
    gone, edited, _ = (release(tmp_path, version) for version in ("1.0.0", "1.1.0", "1.2.0"))
    build(tmp_path)
    site = tmp_path / "site"
    mine = [write(site / "CNAME", "example.org"), write(site / HOME / "notes.html", "mine")]
    mine.append(write(site / HOME / "1.1.0.html", "<p>Read this first.</p>" + (site / HOME / "1.1.0.html").read_text()))
    before = files(site)
    refused = invoke("show", tmp_path / "in", "-o", site)
    assert (refused.code, "has been edited" in refused.err, files(site)) == (2, True, before)
    gone.unlink()
    edited.unlink()
    build(tmp_path)
    assert all(path.exists() for path in mine) and not (site / HOME / "1.0.0.html").exists()


@pytest.mark.parametrize(("name", "text"), [("index.html", "<h1>Mine</h1>"), ("index.json", '{"exit": "north"}')])
def test_someone_elses_index_is_not_written_over(tmp_path, name, text):
    write(tmp_path / "site" / name, text)
    before = files(tmp_path / "site")
    assert invoke("show", release(tmp_path, "1.0.0"), "-o", tmp_path / "site").code == 2
    assert files(tmp_path / "site") == before


def test_neither_a_name_nor_a_link_nor_an_edited_index_leads_out_of_the_folder(tmp_path):
    path = release(tmp_path, "../../../../../../x")
    assert invoke("show", path, "-o", tmp_path / "outside.html").code == 0
    index = build(tmp_path)
    index["providers"][0]["page"] = "../outside.html"
    write(tmp_path / "site/index.json", json.dumps(index))
    build(tmp_path)
    assert {name.partition("/")[0] for name in files(tmp_path)} == {"in", "site", "outside.html"}
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked/providers").symlink_to(tmp_path / "in")
    assert "through a link" in invoke("show", path, "-o", tmp_path / "linked").err


def test_different_names_get_different_plain_segments():
    names = [
        "a",
        "A",
        "a/b",
        "a-b",
        "a b",
        "..",
        ".",
        "",
        "index",
        "badge.svg",
        "CON",
        "nul.x",
        "é",
        "x" * 300,
        "x" * 301,
        HOSTILE,
    ]
    segments = list(map(segment, names))
    assert len(set(segments)) == len(names) and segment("1.2.0-rc.1") == "1.2.0-rc.1"
    assert all(
        it.replace("_", "").replace("-", "").isalnum() and it.isascii() and it.islower() and len(it) < 80
        for it in segments
    )


@pytest.mark.parametrize(
    ("is_python", "versions"),
    [
        (True, [None, "dev", "0.9", "1.0.dev1", "1.0rc1", "1.0", "1.0.post1", "1.10"]),
        (
            False,
            [None, "dev", "v0.9.0", "1.0.0-1", "1.0.0-rc.2", "1.0.0-rc.10", "1.0.0-SNAPSHOT", "1.0.0", "1.10.0+b1"],
        ),
    ],
)
def test_versions_sort_as_their_registry_does(is_python, versions):
    assert sorted(versions[1::2] + versions[::2], key=functools.partial(version_order, is_python=is_python)) == versions


@pytest.mark.parametrize("width", [1280, 360])
def test_a_visitor_follows_a_provider_and_strangers_text_stays_text(browser, tmp_path, width):
    three_releases(tmp_path)
    index = build(tmp_path, tmp_path / "in", *map(sample, KINDS), code=2)
    assert any(one["language"] == "java" for one in index["providers"]) and index["unplaced"]
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    problems = []
    with (
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server,
        browser.new_page(viewport={"width": width, "height": 800}) as page,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: "favicon" in message.location["url"] or problems.append(message.text))
        root = f"http://127.0.0.1:{server.server_port}/site/"
        for address in ("", *(one["page"] for one in index["providers"])):
            page.goto(root + address)
            assert page.evaluate("document.documentElement.scrollWidth") <= width, address
            assert page.locator("script, [onerror], a[href^='javascript']").count() == 0
        page.goto(root)
        expect(page.locator("tbody")).to_contain_text("<img src=x onerror=pwn()>")
        page.locator("th", has=page.get_by_text("acme", exact=True)).locator("a").click()
        expect(page.locator("h2")).to_have_text(["1.10.0 latest result", "1.9.0", "1.2.0"])
        expect(page.locator("h3")).to_have_text(["Regressed since 1.9.0", "Fixed since 1.2.0"])
        assert page.locator("img").evaluate("(image) => image.naturalWidth") > 0
        page.get_by_role("link", name="1.9.0", exact=True).click()
        page.get_by_role("link", name="All releases").click()
        page.get_by_role("link", name="All providers").click()
        expect(page.locator("h1")).to_contain_text("providers")
        server.shutdown()
    assert problems == []
