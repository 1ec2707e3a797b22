"""What is wrong with the set-up is said before the run, or at least is never the provider's failure."""

import pytest

import tck as library

from support import messages, tck, write
from support.adoptions import TWO_FLAGS, adoption, outcomes, run_one, suite_folder

UNTOUCHED = "lambda endpoint: os._exit(9)"


def refusal(*targets, **options):
    with pytest.raises(library.SetupError) as raised:
        library.run(*targets, **{"suite": "core"} | options)
    return str(raised.value)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"capabilities": '{"@object", Capability.CACHING}'}, ["@caching is reserved", 'capabilities={"@object"},']),
        ({"capabilities": '{"@objet"}'}, ["Did you mean @object?", 'capabilities={"@object"},']),
        ({"name": '"../up"'}, ["not a safe file name"]),
        ({"provider": "Provider(store)"}, ["was given a provider", "lambda endpoint"]),
        ({"provider": "ReferenceProvider"}, ["takes no endpoint", "lambda endpoint: ReferenceProvider(…)"]),
        ({"backend": "InProcess"}, ["Write InProcess()"]),
        ({"backend": "Unmanaged()"}, ["a backend that it can seed"]),
        ({"backend": 'InProcess(missing_flags={"bolean-flag": "no"})'}, ["Did you mean boolean-flag?"]),
        ({"extensions": '"nowhere"'}, ["nowhere does not exist"]),
        ({"timeouts": "1 / 0"}, ["does not import", "conformance.py", "ZeroDivisionError"]),
        ({"timeouts": "sys.exit(0)"}, ["does not import", "SystemExit"]),
        ({"timeouts": "os._exit(0)"}, ["does not import", "exited with status 0"]),
        ({"timeouts": "__import__('tck').run(__file__)"}, ["calls tck.run() when it is imported"]),
    ],
)
def test_a_broken_adoption_is_refused_with_its_cause(tmp_path, arguments, said):
    message = refusal(adoption(tmp_path, **{"provider": UNTOUCHED} | arguments))
    assert [words for words in said if words not in message] == [], message


def test_a_refusal_comes_before_any_adoption_runs_and_has_no_traceback(tmp_path):
    good = adoption(tmp_path, file="good.py", name='"good"')
    finished = tck("run", good, adoption(tmp_path, capabilities='{"@stale"}'), "--report-dir", tmp_path / "out")
    assert (finished.code, finished.out) == (2, "")
    assert 'capabilities={"@events", "@stale"},' in finished.err
    assert "Traceback" not in finished.err
    assert list((tmp_path / "out").iterdir()) == []


def test_targets_that_are_not_there_are_named(tmp_path):
    assert "There is no file" in refusal(tmp_path / "absent.py")
    assert "There is no file or module no_such_module" in refusal("no_such_module")
    assert "Did you mean mine?" in refusal(f"{adoption(tmp_path)}:mien")
    assert "has no adoption" in refusal(write(tmp_path / "empty.py", ""))


def test_two_adoptions_cannot_share_a_name_in_any_case(tmp_path):
    assert "Two adoptions have the name" in refusal(adoption(tmp_path), adoption(tmp_path, file="b.py", name='"MINE"'))


def test_a_report_folder_that_cannot_be_written_is_refused(tmp_path):
    assert "Cannot write reports in" in refusal(adoption(tmp_path), report_dir=write(tmp_path / "file", "") / "below")


def test_filters_need_partial_and_must_match(tmp_path):
    target = adoption(tmp_path)
    assert "need --partial" in refusal(target, only="core/*")
    assert "need --partial" in refusal(target, tags="@object")
    assert "matches no scenario" in refusal(target, partial=True, only="core/nothing")
    assert "Did you mean @object?" in refusal(target, partial=True, tags="object")


def test_a_partial_run_says_so_and_writes_no_envelope(tmp_path):
    arguments = (
        "--partial",
        "--tags",
        "@object and not @string-typing",
        "--only",
        "core/errors/*",
        "--report-dir",
        "out",
    )
    finished = tck("run", adoption(tmp_path), *arguments, cwd=tmp_path)
    assert finished.code == 0
    assert "3 passed, 0 failed. This was a partial run" in finished.out
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["mine.partial.ndjson"]


def test_a_run_that_examined_nothing_cannot_tell(tmp_path):
    assert run_one(adoption(tmp_path, capabilities="set()"), suite="core", partial=True, tags="@object").exit_code == 3


def test_ambient_behave_configuration_has_no_effect(tmp_path):
    for name in ("behave.ini", "setup.cfg", "tox.ini", ".behaverc"):
        write(tmp_path / name, "[behave]\ntags = @nothing\nname = nothing\ndry_run = true\n")
    write(tmp_path / "pyproject.toml", '[tool.behave]\ntags = ["@nothing"]\n')
    arguments = (adoption(tmp_path), "--suite", suite_folder(tmp_path))
    assert "2 passed" in tck("run", *arguments, cwd=tmp_path, env={"HOME": str(tmp_path), "BEHAVE_STAGE": "x"}).out


@pytest.mark.parametrize(
    ("feature", "said"),
    [
        ("@caching\n" + TWO_FLAGS, "@caching is reserved"),
        (
            "Feature: f\n @new\n Scenario: gated\n  Given something else",
            "two.feature:4: undefined step: something else",
        ),
        ("Feature: f\n Scenario: hollow", "has no steps"),
        ("Feature: f", "has no scenario"),
        ("Feature: f\n Scenario: s\n  Given a stable provider\n  nonsense", "is not valid Gherkin"),
    ],
)
def test_a_suite_that_cannot_be_run_whole_is_refused(tmp_path, feature, said):
    assert said in refusal(adoption(tmp_path, provider=UNTOUCHED), suite=suite_folder(tmp_path, feature))


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"backend": "InProcess(lambda flags: 1 / 0)"}, "The backend's seed failed"),
        (
            {"backend": "InProcess(lambda flags: time.sleep(999))", "timeouts": "Timeouts(ready=0.5)"},
            "seed did not return",
        ),
        ({"backend": "InProcess(lambda flags: os._exit(0))"}, "outside any scenario"),
        ({"provider": "lambda endpoint: Provider(stroe)"}, "NameError"),
        ({"provider": "lambda endpoint: Provider()"}, "The provider factory failed"),
        ({"provider": "lambda endpoint: None"}, "returned NoneType, not a provider"),
        ({"provider": 'lambda endpoint: endpoint.url("ofrep")'}, "has no port 'ofrep'"),
    ],
)
def test_a_broken_backend_or_factory_is_never_the_providers_failure(tmp_path, arguments, said):
    run = run_one(adoption(tmp_path, **arguments), suite=suite_folder(tmp_path), report_dir=tmp_path / "out")
    assert (run.exit_code, run.envelope_path) == (2, None)
    assert said in str(run.error)
    assert "FAILED" not in run.stream_path.read_text()


def test_a_flag_that_the_backend_lacks_is_not_tested_and_nobodys_fault(tmp_path):
    backend = 'InProcess(store.seed, missing_flags={"string-flag": "text is not stored"})'
    run = run_one(adoption(tmp_path, backend=backend), suite=suite_folder(tmp_path), report_dir=tmp_path)
    assert (run.exit_code, outcomes(run)["gherkin/two/string"]) == (3, "not tested")
    results = [step["testStepResult"] for step in messages(run.stream_path, "testStepFinished")]
    assert ["text is not stored" in r["message"] for r in results if r["status"] == "FAILED"] == [True]


def test_a_skipped_scenario_touches_neither_provider_nor_backend(tmp_path):
    target = adoption(tmp_path, backend="InProcess(lambda flags: 1 / 0)", provider=UNTOUCHED, capabilities="set()")
    assert set(outcomes(run_one(target, suite=suite_folder(tmp_path, "@object\n" + TWO_FLAGS))).values()) == {
        "declined"
    }


def test_the_timeout_scale_multiplies_every_limit_and_is_recorded(tmp_path, monkeypatch):
    monkeypatch.setenv("TCK_TIMEOUT_SCALE", "2")
    facts = run_one(adoption(tmp_path), suite=suite_folder(tmp_path)).report.facts
    assert (facts.timeout_scale, facts.timeouts["event"], facts.timeouts["ready"]) == (2, 24, 60)
    monkeypatch.setenv("TCK_TIMEOUT_SCALE", "fast")
    assert "TCK_TIMEOUT_SCALE=fast is not a positive number" in refusal(adoption(tmp_path))
