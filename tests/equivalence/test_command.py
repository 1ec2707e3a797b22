"""Real workers throughout. Stacks with a fault are the reference provider with one method changed."""

import json
import shlex
import shutil

import pytest

from support import EXAMPLES, ROOT, require, require_node, tck, write
from support.commands import invoke
from support.differences import case, fixture, flag, pasted
from support.schemas import conforming

EXAMPLE = EXAMPLES / "equivalence"
STACKS = """
    import itertools, os, time
    from dataclasses import replace
    from openfeature.evaluation_context import EvaluationContext
    from openfeature.exception import GeneralError, ProviderNotReadyError
    from openfeature.flag_evaluation import FlagResolutionDetails
    from tck import Adoption, Flag, FlagSet, SetupError, Timeouts
    from tck.backends import Backend, InProcess, Unmanaged
    from tck.reference.provider import ReferenceProvider
    from tck.reference.provider import Store

    def stack(name, edit=lambda details, key, context: details, backend=None, start=None, follow_logic=None, **options):
        class Edited(ReferenceProvider):
            def resolve(self, type, key, default, context):
                return edit(super().resolve(type, key, default, context), key, context)

        def provider(endpoint):
            store = Store()
            store.backend().seed(endpoint.flags or FlagSet(Flag(key, value="live") for key in "ab"))
            made = Edited(store)
            made.initialize = start or made.initialize
            made.follow_logic = follow_logic or made.follow_logic
            return made

        return Adoption(name, backend or InProcess(), provider, **options)

    def fail(*_):
        raise GeneralError("cannot reach https://user:hunter2@vendor.test/flags")

    def echo(details, key, context):
        if key == "b":
            raise RuntimeError(f"no luck for {context.attributes} at https://vendor.test")
        metadata = {"who": context.targeting_key, "account": context.attributes["account"], "at": "http://vendor.test"}
        return replace(details, flag_metadata=metadata, reason=f"in {context.attributes['region']} with hunter2")

    def hang(details, key, context):
        while key == "b":
            time.sleep(0.01)
        return details

    def hang_once(details, key, context, calls=itertools.count()):
        return hang(details, "b", context) if next(calls) == 0 else details

    def load_late(details, key, context, calls=itertools.count()):
        if next(calls) < 3:
            raise ProviderNotReadyError("still loading")
        return details

    def says_yes(details, key, context):
        return replace(details, value="yes")

    class Canonical(Backend):
        def ports(self):
            return {"none": 1}

    class Collapsing(Backend):
        def ports(self):
            self.server = __import__("socket").create_server(("127.0.0.1", 0))
            return {"http": self.server.getsockname()[1]}
        def seed(self, flags):
            self.server.close()

    class Live(Unmanaged):
        def seed(self, flags):
            os._exit(9)

    good = stack("good")
    twin = stack("twin")
    without_logic = stack("without-logic", follow_logic=lambda *_: None)
    renaming = stack("renaming", lambda details, key, _: replace(details, variant="v1"))
    wrong = stack("wrong", lambda details, key, _: replace(details, value="wrong") if key == "b" else details)
    echoing = stack("echoing", echo, secrets=["hunter2"], context=EvaluationContext(attributes={"region": "north-7"}))
    unready = stack("unready", start=fail)
    hanging = stack("hanging", hang, timeouts=Timeouts(call=1))
    stumbling = stack("stumbling", hang_once, timeouts=Timeouts(call=1))
    late = stack("late", load_late)
    targeting = stack("targeting", says_yes)
    late_targeting = stack("late-targeting", lambda *asked: says_yes(load_late(*asked), *asked[1:]))
    crashing = stack("crashing", lambda *_: os._exit(7))
    canonical = stack("canonical", backend=Canonical())
    lacking = stack("lacking", backend=InProcess(missing_flags={"b": "no such type"}))
    collapsing = stack("collapsing", fail, Collapsing())
    cut_off = stack("cut-off", fail, Live())
    live = stack("live", backend=Live())
"""
FLAGS = {"a": flag("top-secret-value"), "b": flag("bee")}
CONTEXT = {"targetingKey": "ann@example.com", "account": 48151623}
CASES = [case("a", context=CONTEXT), case("b", context=CONTEXT)]


class Workplace:
    def __init__(self, folder):
        self.folder, self.fixtures, self.out = folder, folder / "fixtures", folder / "out"
        write(folder / "stacks.py", STACKS)
        fixture(self.fixtures, flags=FLAGS, cases=CASES)

    def capture(self, stack, *options):
        return invoke("capture", f"stacks.py:{stack}", "--fixtures", "fixtures", *options, cwd=self.folder)

    def equivalence(self, stacks, *options, out="out"):
        named = [stack if "." in stack else f"stacks.py:{stack}" for stack in stacks.split()]
        finished = invoke("equivalence", *named, "--fixtures", "fixtures", "--out", out, *options, cwd=self.folder)
        if finished.code != 2:
            self.diff = conforming(json.loads((self.out / "diff.json").read_text()), "equivalence")
            self.verdicts = {entry["fixture"]: entry["verdict"] for entry in self.diff["verdicts"]}
            self.findings = [finding for entry in self.diff["verdicts"] for finding in entry["findings"]]
        return finished

    def written(self):
        return "".join(path.read_text() for path in self.out.iterdir())


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    place = Workplace(tmp_path_factory.mktemp("saved"))
    finished = place.capture("good", "-o", "good.json", "--format", "json")
    assert (finished.code, conforming(finished.json, "capture-result")["answered"]) == (0, 2)
    return place.folder / "good.json"


@pytest.fixture
def place(tmp_path, saved):
    shutil.copy(saved, tmp_path)
    return Workplace(tmp_path)


def example(tmp_path, left, right):
    stacks = (f"{EXAMPLE}/stacks.py:{name}" for name in (left, right))
    return tck("equivalence", *stacks, "--fixtures", EXAMPLE / "fixtures", "--out", tmp_path, "--format", "json")


def test_the_workflows_check_passes_flagds_two_resolvers_with_their_allow_list(tmp_path):
    shutil.copytree(EXAMPLE, tmp_path / "flags")
    command = (EXAMPLE / "workflow.yml").read_text().partition(">-")[2].partition("- if:")[0]
    finished = tck(*shlex.split(command)[1:], cwd=tmp_path)
    assert finished.code == 0, finished
    diff = json.loads((tmp_path / "build/equivalence/diff.json").read_text())
    assert [entry["verdict"] for entry in diff["verdicts"]] == ["allowed-difference", "equal"]


def test_pythons_and_javascripts_ofrep_providers_answer_alike(tmp_path):
    require_node(EXAMPLES / "javascript")
    finished = example(tmp_path, "python_ofrep", "javascript_ofrep")
    assert (finished.code, [stack["language"] for stack in finished.json["stacks"]]) == (0, ["python", "javascript"])


def test_two_releases_of_one_provider_are_compared(tmp_path):
    require((ROOT / ".venvs/ofrep-0.2.0").is_dir(), ".venvs/ofrep-0.2.0")
    finished = example(tmp_path, "earlier_ofrep", "python_ofrep")
    assert (finished.code, [stack["version"] for stack in finished.json["stacks"]]) == (0, ["0.2.0", "0.3.0"])


def test_a_saved_capture_stands_in_for_the_stack_of_the_same_name(place):
    before = (place.folder / "good.json").read_text()
    finished = place.equivalence("good.json good")
    assert (finished.code, place.verdicts) == (0, {"fixture": "equal"})
    assert "no difference in 2 cases" in finished.out
    assert sorted(path.name for path in place.out.iterdir()) == ["diff.json", "diff.md", "good-2.json", "good.json"]
    assert conforming(json.loads((place.out / "good.json").read_text()), "capture") == json.loads(before)


def test_a_module_called_json_is_no_capture(place):
    write(place.folder / "acme/__init__.py", "")
    write(place.folder / "acme/json.py", "from stacks import twin")
    assert (place.equivalence("good.json acme.json").code, place.diff["stacks"][1]["name"]) == (0, "twin")


def test_a_capture_in_the_output_folder_is_never_overwritten(place):
    place.out.mkdir()
    before = (place.folder / "good.json").rename(place.out / "wrong.json").read_text()
    assert place.equivalence("wrong out/wrong.json", "--redact").code == 3
    assert (place.out / "wrong-2.json").is_file()
    assert (place.out / "wrong.json").read_text() == before


def test_each_stack_is_held_against_the_first_and_all_differences_must_be_listed(place):
    assert place.equivalence("good.json renaming wrong").code == 1
    assert sorted((f["stacks"][1], f["flag"], *f["fields"]) for f in place.findings) == [
        ("renaming", "a", "variant"),
        ("renaming", "b", "variant"),
        ("wrong", "b", "value"),
    ]
    [pinned] = (f["allowEntry"] for f in place.findings if f["fields"] == ["value"])
    by_field = '[[allow]]\nfield = "variant"\nflags = "*"\nrationale = ""\n'
    captures = "good.json out/renaming.json out/wrong.json"
    for entries, code, verdict in ((by_field, 1, "divergent"), (by_field + pinned, 0, "allowed-difference")):
        finished = place.equivalence(captures, "--allow", pasted(place.folder / "allow.toml", entries))
        assert (finished.code, place.verdicts) == (code, {"fixture": verdict})
    finished = place.equivalence("good.json good.json", "--allow", "allow.toml")
    assert (finished.code, place.verdicts, len(place.diff["unusedAllowances"])) == (1, {"fixture": "equal"}, 2)


def test_a_saved_capture_is_not_compared_with_cases_that_changed(place):
    fixture(place.fixtures, flags=FLAGS, cases=[CASES[0], case("b", context={"targetingKey": "bob"}), case("c", "a")])
    assert place.equivalence("good.json wrong").code == 3
    assert [f["left"]["obstacle"] for f in place.findings] == ["not-captured", "outdated"]
    assert place.diff["summary"]["entities"]["case"]["equivalent"] == 1


def test_a_flag_that_neither_side_resolves_is_unknown_unless_that_is_expected(place):
    fixture(place.fixtures, "typo", flags=FLAGS, cases=[*CASES, case("aa")])
    fixture(place.fixtures, "meant", cases=[case("gone", expectsDefault=True), case("string-flag")])
    fixture(place.fixtures, "mismatch", flags=FLAGS, cases=[case("a"), case("x", "a", "integer", 1)])
    assert place.equivalence("good twin").code == 3
    assert place.verdicts == {"fixture": "equal", "meant": "equal", "mismatch": "equal", "typo": "unknown"}


@pytest.mark.parametrize(
    ("stack", "obstacle"),
    [
        ("unready", "not-ready"),
        ("cut_off", "not-ready"),
        ("crashing", "cut-short"),
        ("stumbling", "cut-short"),
        ("canonical", "cannot-seed"),
        ("lacking", "flag-not-served"),
        ("collapsing", "backend-failed"),
    ],
)
def test_what_could_not_be_asked_is_unknown_and_nobodys_fault(place, stack, obstacle):
    finished = place.equivalence(f"good.json {stack}")
    assert (finished.code, place.verdicts) == (3, {"fixture": "unknown"})
    assert [f["right"]["obstacle"] for f in place.findings] == [obstacle]
    assert "vendor.test" not in place.written()
    assert "hunter2" not in finished.err


def test_a_capture_of_nothing_leaves_the_earlier_one(place):
    before = (place.folder / "good.json").read_text()
    finished = place.capture("unready", "-o", "good.json")
    assert (finished.code, (place.folder / "good.json").read_text()) == (3, before)
    assert "initialisation raised" in finished.err


def test_a_capture_of_mostly_general_errors_is_inconclusive_and_replaces_no_file(place):
    before = (place.folder / "good.json").read_text()
    fixture(place.fixtures, flags=FLAGS, cases=[*CASES, case("c", "b", context=CONTEXT)])
    kept = place.capture("echoing", "-o", "good.json")
    assert (kept.code, (place.folder / "good.json").read_text()) == (3, before)
    assert "left as it is. 1 of 3 cases had answers" in kept.out
    new = conforming(place.capture("echoing", "-o", "new.json", "--format", "json").json, "capture-result")
    assert (new["exit"], new["file"], new["errors"]) == (3, "new.json", 2)


@pytest.mark.parametrize(("stack", "code"), [("unready", 3), ("echoing", 1)])
def test_a_comparison_that_mostly_failed_replaces_no_capture(place, stack, code):
    earlier = write(place.out / f"{stack}.json", before := (place.folder / "good.json").read_text())
    fixture(place.fixtures, flags=FLAGS, cases=[*CASES, case("c", "b", context=CONTEXT)])
    finished = place.equivalence(f"good.json {stack}")
    assert (finished.code, earlier.read_text()) == (code, before)
    assert f"the earlier out/{stack}.json was left as it is" in finished.err


def test_targeting_that_an_adoption_cannot_read_is_unknown(place):
    complex_flag = flag("x", targeting={"if": [{">": [{"var": "account"}, 1]}, "only", None]})
    fixture(place.fixtures, flags=FLAGS | {"b": complex_flag}, cases=CASES)
    assert place.equivalence("good without_logic").code == 3
    assert {f["id"].split(":")[2] for f in place.findings} == {"fixture/targeting-not-served"}
    assert place.diff["summary"]["entities"]["case"]["equivalent"] == 1


def test_an_unmanaged_backend_is_read_and_never_seeded(place):
    assert place.equivalence("good.json live").code == 1
    assert place.findings[0]["right"]["value"] == "live"


def test_a_provider_that_is_still_loading_is_waited_for(place):
    assert place.equivalence("good.json late").code == 0


def test_a_provider_that_is_still_loading_is_not_taken_for_one_without_targeting(place):
    complex_flag = flag("x", targeting={"if": [{">": [{"var": "account"}, 1]}, "only", None]})
    fixture(place.fixtures, flags=FLAGS | {"b": complex_flag}, cases=[*CASES, case("c", "b", context={"account": 1})])
    assert place.equivalence("targeting late_targeting").code == 0


def test_a_hang_costs_only_its_own_case(place):
    assert place.equivalence("good.json hanging").code == 1
    assert [(f["flag"], f["right"]) for f in place.findings] == [("b", {"outcome": "no-answer"})]


def test_three_hangs_end_a_fixture(place):
    fixture(place.fixtures, flags=FLAGS, cases=[case(f"b{n}", "b") for n in range(4)])
    result = place.capture("hanging", "-o", "c.json", "--format", "json").json
    assert (result["exit"], result["answered"], result["unanswered"]) == (3, 3, {"cut-short": 1})


def test_a_stack_that_twice_fails_to_start_is_not_tried_again(place):
    for name in ("second", "third"):
        fixture(place.fixtures, name, flags=FLAGS, cases=CASES)
    finished = place.capture("unready", "-o", "c.json", "--format", "json")
    assert (finished.json["unanswered"], finished.err.count("initialisation raised")) == ({"not-ready": 6}, 2)


def test_a_capture_is_of_one_adoption(place):
    finished = invoke("capture", "stacks.py", "--fixtures", "fixtures", "-o", "c.json", cwd=place.folder)
    assert (finished.code, "Name one of stacks.py:good, stacks.py:twin" in finished.err) == (2, True)


def test_contexts_secrets_urls_and_exceptions_are_never_written(place):
    finished = place.equivalence("good.json echoing")
    assert finished.code == 1
    text = place.written() + finished.out
    assert not [
        secret for secret in ("ann@", "48151623", "north-7", "hunter2", "vendor.test", "luck") if secret in text
    ]
    assert place.findings[0]["id"].startswith("case:different:fixture/b:")
    assert place.findings[1]["right"]["metadata"]["who"] == "[context.targetingKey]"


def test_older_captures_that_name_only_a_list_are_not_equal(place):
    fixture(place.fixtures, flags=FLAGS, cases=[case("b", context={"groups": ["beta", "staff"]})])
    place.capture("good", "-o", "old.json")
    saved = place.folder / "old.json"
    assert place.equivalence("old.json old.json").code == 0
    saved.write_text(saved.read_text().replace('"bee"', '"[context.groups]"'))
    assert place.equivalence("old.json old.json").code == 3


def test_hidden_values_are_unknown_and_other_fields_still_differ(place):
    finished = place.equivalence("good.json twin", "--redact")
    assert (finished.code, place.verdicts) == (3, {"fixture": "unknown"})
    assert "top-secret-value" not in place.written() + finished.out
    assert place.equivalence("out/twin.json good.json").code == 3
    assert place.equivalence("out/twin.json renaming").code == 1


@pytest.mark.parametrize(
    ("stacks", "out", "cause"),
    [
        ("good.json", "out", "two stacks"),
        ("good.json gone.json", "out", "no file or module gone.json"),
        ("good.json saved/gone.json", "out", "Cannot read saved/gone.json"),
        ("good.json gone.py", "out", "no file gone.py"),
        ("good.json good.json", "fixtures/out", "inside fixtures"),
        ("good.json good.json", "stacks.py", "is a file"),
    ],
)
def test_unusable_requests_are_refused_before_anything_is_written(place, stacks, out, cause):
    finished = place.equivalence(stacks, out=out)
    assert (finished.code, place.out.exists()) == (2, False)
    assert cause in finished.err
