"""What a provider says is written without secrets, as text, and within the limits of `tck verify`."""

import json
import re
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from support import messages, tck, write
from support.adoptions import adoption, run_one, suite_folder
from support.commands import invoke

COMMAND = re.compile(r"^\s*::|##\[", re.MULTILINE)


def failing_with(folder, message, before="pass", **arguments):
    code = f"""
    TOKEN = "".join(f"TOKEN{{n:04}}" for n in range(3000))
    KEY = "\\n".join(f"KEYLINE{{n:04}}" for n in range(40))
    class Provider(ReferenceProvider):
        def resolve(self, type, key, default, context):
            if type == "string":
                {before}
                raise OSError({message})
            return super().resolve(type, key, default, context)
    """
    return adoption(folder, code, **arguments)


def run(folder, target, *options):
    return tck("run", target, "--suite", suite_folder(folder), "--report-dir", folder / "out", *options)


def everything(folder, finished):
    return finished.out + finished.err + "".join(path.read_text() for path in (folder / "out").iterdir())


def observations(stream):
    bodies = (json.loads(attachment["body"]) for attachment in messages(stream, "attachment"))
    return [body for body in bodies if "record" in body]


def verified(folder):
    return invoke("verify", folder / "out/mine.json", "--suite", folder / "assets").code


@pytest.mark.parametrize(
    ("message", "gone"),
    [
        ('"refused " + TOKEN', "TOKEN0"),
        ('"." * 280 + repr(KEY)', "KEYLINE"),
        ('"." * 270 + " https://ann:" + "hunter2" * 9 + "@flags.test"', "hunter2"),
        ('"https://flags.test/" + "p" * 3000 + "?sig=SIGNED"', "SIGNED"),
    ],
)
def test_no_part_of_a_secret_is_left_where_text_is_cut(tmp_path, message, gone):
    finished = run(tmp_path, failing_with(tmp_path, message, secrets="[TOKEN, KEY]"))
    assert finished.code == 1
    assert gone not in everything(tmp_path, finished)


def test_the_last_lines_of_a_dead_worker_hold_no_part_of_a_secret(tmp_path):
    finished = run(tmp_path, failing_with(tmp_path, "", "print(KEY); os._exit(5)", secrets="[KEY]"))
    assert "exited with status 5" in finished.out
    assert "[redacted]" in finished.out
    assert "KEYLINE" not in everything(tmp_path, finished)


def test_an_echo_of_the_base_context_is_redacted(tmp_path):
    context = 'EvaluationContext("PERSON", {"mail": ["ann@example.com"], "account": 48151623, "land": "XQ"})'
    target = failing_with(tmp_path, "repr(context)", "print(context)", context=context)
    finished = run(tmp_path, target, "--show-output")
    assert not re.search("PERSON|ann@|48151623|XQ", everything(tmp_path, finished))
    assert "'land': '[redacted]'" in finished.out


def test_short_and_common_words_leave_a_report_as_it_is(tmp_path):
    def recorded(name, **arguments):
        target = adoption(tmp_path / name, **arguments)
        finished = run_one(target, suite="core", report_dir=tmp_path / name)
        assert invoke("verify", finished.envelope_path).code == 0
        assert invoke("baseline", finished.envelope_path, "-o", tmp_path / name / "baseline").code == 0
        return json.loads((tmp_path / name / "baseline").read_text())["scenarios"]

    context = 'EvaluationContext("user", {"plan": "on", "greeting": "greeting", "kind": "flag"})'
    assert recorded("private", context=context, secrets='["e", "1"]') == recorded(
        "plain", context="EvaluationContext('z')"
    )


@pytest.mark.parametrize(
    ("issue", "published"),
    [
        ("https://bugs.test/show?id=7", "https://bugs.test/show?id=7"),
        ("https://bugs.test/show?id=7&k=hunter2", "https://bugs.test/show?redacted"),
        ("https://bugs.test/show?access_token=abc", "https://bugs.test/show?redacted"),
        ("https://ann:pw@bugs.test/7", "https://bugs.test/7"),
    ],
)
def test_a_deviations_link_is_kept_unless_it_is_private(tmp_path, issue, published):
    deviations = f'[KnownDeviation("Wrong", scenarios=["gherkin/two/string"], issue="{issue}")]'
    target = failing_with(tmp_path, '"no"', known_deviations=deviations, secrets='["hunter2"]')
    assert run_one(target, suite=suite_folder(tmp_path)).report.envelope.known_deviations[0].issue == published


@pytest.mark.parametrize(
    ("misdeed", "said", "shown"),
    [
        ('print("Timeout (0:00:04)!"); os._exit(1)', "exited with status 1", "Timeout ("),
        ("import ctypes; ctypes.PyDLL(None).sleep(999)", "froze", "in resolve"),
    ],
)
def test_only_a_frozen_worker_is_called_frozen(tmp_path, misdeed, said, shown):
    target = failing_with(tmp_path, "", misdeed, timeouts="Timeouts(ready=1, call=1)")
    died = run_one(target, suite=suite_folder(tmp_path))
    assert said in died.report.results[1].message
    assert shown in died.output


ORDERS = "::error::one\n  ::add-mask::two\r::stop-commands::three and ##[error]four"


@pytest.fixture(scope="module")
def ordering(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ordering")
    code = f"""
    from openfeature.provider import Metadata
    class Provider(ReferenceProvider):
        def get_metadata(self):
            return Metadata({ORDERS!r})
        def initialize(self, context):
            print({ORDERS!r})
            raise OSError({ORDERS!r})
    """
    return folder, run(folder, adoption(folder, code), "--show-output")


def test_a_providers_text_starts_no_workflow_command(ordering):
    folder, finished = ordering
    assert ":\\:add-mask::two" in finished.out
    assert not COMMAND.search(finished.out + finished.err)
    died = tck(
        "run", failing_with(folder / "dies", "", f"print({ORDERS!r}); os._exit(1)"), "--suite", folder / "assets"
    )
    assert "##\\[error]four" in died.out
    assert not COMMAND.search(died.out + died.err)


def html_value(text):
    found = []
    parser = HTMLParser()
    parser.handle_data = lambda data: found.append(json.loads(data) if data.startswith('{"') else data)
    parser.feed(text)
    return found


@pytest.mark.parametrize(
    ("format", "value"),
    [
        ("json", json.loads),
        ("junit", ElementTree.canonicalize),
        ("html", html_value),
        ("markdown", lambda text: text.replace("\\", "")),
    ],
)
def test_what_is_printed_has_no_command_and_means_the_same_as_the_file(ordering, format, value):
    folder, _ = ordering
    show = ("show", folder / "out/mine.json", "--suite", folder / "assets", "--format", format)
    printed = invoke(*show).out
    invoke(*show, "-o", folder / format)
    stored = (folder / format).read_text()
    assert COMMAND.search(stored)
    assert not COMMAND.search(printed)
    assert value(printed.strip()) == value(re.sub(r".*Checksum: .*\n$", "", stored).strip())


def test_pytest_prints_no_workflow_command(tmp_path):
    suite_folder(tmp_path)
    module = failing_with(tmp_path, "", f"raise SystemExit({ORDERS!r})")
    tests = 'import tck.pytest\ntest_it = tck.pytest.scenarios("conformance.py", suite="assets")'
    write(module.with_name("test_mine.py"), tests)
    done = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "four" in done.stdout) == (1, True)
    assert not COMMAND.search(done.stdout)


def test_huge_answers_and_names_leave_a_report_that_verifies(tmp_path):
    code = """
    from openfeature.provider import Metadata
    class Provider(ReferenceProvider):
        def get_metadata(self):
            return Metadata("n" * 5_000_000)
        def resolve(self, type, key, default, context):
            return replace(super().resolve(type, key, default, context), variant=type[0] * 17_000_000)
    """
    assert run(tmp_path, adoption(tmp_path, code)).code == 0
    assert verified(tmp_path) == 0
    variants = [seen["variant"]["$opaque"] for seen in observations(tmp_path / "out/mine.ndjson") if "variant" in seen]
    assert [re.sub("#.*", "", variant["text"]) for variant in variants] == ["too long to record "] * 2
    assert variants[0] != variants[1]


def test_many_large_answers_together_stay_within_the_limit(tmp_path):
    code = """
    class Provider(ReferenceProvider):
        def resolve(self, type, key, default, context):
            return replace(super().resolve(type, key, default, context), variant="v" * 900_000)
    """
    asks = "    When the flag was evaluated with details\n" * 300
    flag = 'a String-flag with key "string-flag" and a default value "x"'
    suite = suite_folder(tmp_path, f"Feature: f\n  Scenario: s\n    Given a stable provider\n    And {flag}\n{asks}")
    finished = run_one(adoption(tmp_path, code), suite=suite, report_dir=tmp_path / "out")
    assert finished.stream_path.stat().st_size < 40_000_000
    assert sum("variant" in seen for seen in observations(finished.stream_path)) == 300
