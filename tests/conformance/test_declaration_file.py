"""The declaration file in a run, and what `--write` does to it."""

import tomllib

import pytest

from tck import Adoption, SetupError, verify
from tck.suite.declaration_file import read_declaration

from support import EXAMPLES, ROOT, write
from support.adoptions import TWO_FLAGS, adoption, outcomes, run_one, suite_folder
from support.commands import invoke

QUICK = "Timeouts(event=0.1, quiet=0.05, call=2)"
FEATURE = f"""{TWO_FLAGS}
  Scenario Outline: number
    Given a stable provider
    And the flag "<key>"
    When the flag was evaluated with details
    Then the answer should be right
    Examples:
      | key          |
      | integer-flag |
      | float-flag   |

  @variants
  Scenario: variant
    Given a stable provider
    And the flag "integer-zero-flag"
    When the flag was evaluated with details
    Then the variant should be "zero"
"""
NO_VARIANT = "Provider.resolve = lambda *all: replace(ReferenceProvider.resolve(*all), variant=None)\n"
MINE = """\
# Ours.
capabilities = [
    "@variants",  # Since 1.0.
]

# About the text.
[[deviation]]
summary = "Wrong text"  # Asked upstream.
issue = "https://example.com/7"
harm = "wrong-value"
symptoms = ["value-changed"]
scenarios = ["gherkin/two/string"]

# About the numbers.
[[deviation]]
summary = 'Wrong numbers'
harm = "wrong-value"
symptoms = ["value-changed"]
scenarios = ["gherkin/two/number"]
"""


def wrong(**values):
    """Code that serves these values for the string, the integer and the float."""
    served = {{"string": "hi", "integer": 10, "float": 0.5}[kind]: value for kind, value in values.items()}
    return f"Provider.convert = lambda _, value, type: {served!r}.get(value, value)\n"


ALL_WRONG = wrong(string="no", integer=3, float=3.5)


class Project:
    def __init__(self, folder):
        self.folder, self.file, self.suite = folder, folder / "mine.toml", suite_folder(folder, FEATURE)

    def target(self, code="", **arguments):
        return adoption(self.folder, code, **{"declaration": '"mine.toml"', "timeouts": QUICK} | arguments)

    def run(self, code, *options, **arguments):
        return invoke("run", self.target(code, **arguments), "--suite", self.suite, *options)

    def rewrite(self, text, code):
        """Runs --write on the text. A second time must change no byte, and a run must then be green."""
        self.file.write_bytes(text.encode())
        done = self.run(code, "--discover", "--write")
        written = self.file.read_bytes()
        assert (done.code, self.run(code, "--expect-deviations").code) == (0, 0), done.out + done.err
        assert "is up to date" in self.run(code, "--discover", "--write").out
        assert self.file.read_bytes() == written
        return written.decode(), done.out


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.mark.parametrize("argument", ["capabilities", "known_deviations"])
def test_the_file_cannot_be_given_beside_the_arguments_that_it_replaces(argument):
    with pytest.raises(SetupError, match=f"beside {argument}="):
        Adoption("mine", None, None, declaration="mine.toml", **{argument: ()})


def test_before_the_file_exists_the_mandatory_scenarios_run_and_only_write_creates_it(project):
    done = project.run("")
    assert (done.code, "mine.toml does not exist" in done.out, "4 passed, 0 failed, 1 declined" in done.out) == (
        0,
        1,
        1,
    )
    assert ('"@variants"' in project.run("", "--discover").out, project.file.exists()) == (True, False)


def test_a_capability_that_the_file_does_not_mention_is_not_declared_and_the_run_says_so(project):
    write(project.file, "version = 1\n")
    assert "does not mention them: @variants" in project.run("").out
    assert project.rewrite("version = 1\n", "")[0] == 'version = 1\ncapabilities = ["@variants"]\n'


def test_a_declined_capability_stays_so_and_its_reason_is_in_the_report(project):
    text = '[declined]\n"@variants" = "ours are positions"\n'
    assert project.rewrite(text, "")[0] == text
    run = run_one(project.target(), suite=project.suite, report_dir=project.folder / "out")
    [declined] = [result for result in verify(run.envelope_path).report.results if result.outcome == "declined"]
    assert declined.message == "@variants is not declared: ours are positions"


def test_another_symptom_in_the_same_scenario_is_excused_by_neither_the_run_nor_a_reader(project):
    write(project.file, MINE)
    code = wrong(string="fallback", integer=3, float=3.5)
    run = run_one(project.target(code), suite=project.suite, expect_deviations=True, report_dir=project.folder / "out")
    assert (run.exit_code, outcomes(run)["gherkin/two/string"]) == (1, "failed")
    read = {result.id: result.outcome for result in verify(run.envelope_path).report.results}
    assert (read["gherkin/two/string"], read["gherkin/two/number/float-flag"]) == ("failed", "known deviation")


def test_a_deviation_for_a_failure_does_not_excuse_its_scenario_going_untested(project):
    write(project.file, MINE)
    backend = 'InProcess(store.seed, missing_flags={"string-flag": "gone"})'
    assert project.run(ALL_WRONG, "--expect-deviations", backend=backend).code == 3


def test_what_still_holds_is_left_byte_for_byte(project):
    assert project.rewrite(MINE, ALL_WRONG)[0] == MINE


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_fixed_deviation_goes_with_its_own_comments_and_they_are_printed(project, line_end):
    text, said = project.rewrite(MINE.replace("\n", line_end), wrong(integer=3, float=3.5))
    expected = MINE[: MINE.index("# About the text")] + MINE[MINE.index("# About the numbers") :]
    assert text == expected.replace("\n", line_end)
    assert all(words in said for words in ("Wrong text", "example.com/7", "# About the text.", "# Asked upstream."))


def test_a_partly_fixed_deviation_keeps_its_words_and_the_scenarios_that_still_fail(project):
    text, said = project.rewrite(MINE, wrong(string="no", float=3.5))
    assert text == MINE.replace('two/number"', 'two/number/float-flag"')
    assert 'In the deviation "Wrong numbers"' in said


def test_a_pattern_is_narrowed_wherever_it_is_in_its_list(project):
    text = MINE[: MINE.index("\n# About the numbers")].replace('["gherkin/two/string"]', '["*/number/*", "*/string"]')
    written, _ = project.rewrite(text, wrong(string="no", float=3.5))
    assert written == text.replace('"*/number/*", "*/string"', '"*/string", "gherkin/two/number/float-flag"')


def test_a_new_kind_of_failure_gets_a_deviation_of_its_own(project):
    text, _ = project.rewrite(MINE, wrong(string="no", integer=3, float=7.5))
    found = [(one["summary"][:16], one["symptoms"], one["scenarios"]) for one in tomllib.loads(text)["deviation"]]
    assert found[1:] == [
        ("Wrong numbers", ["value-changed"], ["gherkin/two/number/integer-flag"]),
        ("The code default", ["silent-default"], ["gherkin/two/number/float-flag"]),
    ]


def test_an_intermittent_deviation_that_does_not_show_stays(project):
    mine = MINE.replace("harm =", "intermittent = true\nharm =")
    text, said = project.rewrite(mine, "")
    assert (text, '"Wrong text" did not show' in said) == (mine, True)


def test_an_unknown_symptom_excuses_nothing_until_write_replaces_it(project):
    older = MINE.replace('"value-changed"', '"value-chaged"')
    write(project.file, older)
    done = project.run(ALL_WRONG, "--expect-deviations")
    assert (done.code, "the symptom value-chaged, which this release does not have" in done.out) == (1, True)
    assert project.rewrite(older, ALL_WRONG)[0] == MINE


def test_a_capability_moves_when_it_goes_and_when_it_comes(project):
    gone, said = project.rewrite(MINE, ALL_WRONG + NO_VARIANT)
    assert tomllib.loads(gone)["absent"] == {"@variants": "it names no variant"}
    assert "No longer declared: @variants" in said and "# Since 1.0." in said
    reworded = gone.replace("it names no variant", "planned for 2.0")
    assert project.rewrite(reworded, ALL_WRONG + NO_VARIANT)[0] == reworded
    back, said = project.rewrite(reworded, ALL_WRONG)
    assert (tomllib.loads(back)["capabilities"], "planned for 2.0" in said) == (["@variants"], True)


def test_a_capability_stays_declared_if_its_lack_is_on_record_as_a_bug(project):
    mine = 'capabilities = ["@variants"]\n\n[[deviation]]\nsummary = "Dropped"\nscenarios = ["*/variant"]\n'
    assert project.rewrite(mine, NO_VARIANT)[0] == mine + 'symptoms = ["detail-wrong"]\n'


def test_what_another_suite_asks_is_left_as_it_is(project):
    mine = MINE.replace('"gherkin/two/string"', '"gherkin/two/string", "extended/keys"').replace(
        "1.0.", '1.0.\n"@hooks",'
    )
    assert project.rewrite(mine, wrong(integer=3, float=3.5))[0] == mine.replace('"gherkin/two/string", ', "")


def test_inline_tables_are_edited_too(project):
    mine = 'absent = {}\ndeviation = [{summary = "Old", scenarios = ["*/boolean"]}]\n'
    found = tomllib.loads(project.rewrite(mine, wrong(string="n\x1bo") + NO_VARIANT)[0])
    assert ([one["scenarios"] for one in found["deviation"]], *found["absent"]) == (
        [["gherkin/two/string"]],
        "@variants",
    )


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("'Wrong numbers'", "'Wrong numbers", "(at "),
        ("# About the numbers.", "<<<<<<< HEAD", "line 14"),
        (
            "summary = 'Wrong",
            "sumary = 'Wrong",
            "mine.toml:16: deviation #2: unknown key sumary. Did you mean summary?",
        ),
        ('["gherkin/two/number"]', '"gherkin/two/number"', "mine.toml:19: deviation #2.scenarios should be a list"),
        ('"@variants"', '"variants"', "mine.toml:3: "),
        ('"https://example.com/7"', '"7"', "mine.toml:7: deviation #1: issue= is not a URI"),
        ("# About the text.", '[declined]\n"@variants" = "no"', "mine.toml:7: @variants is both in [declined] and in"),
        ("# Ours.", "version = 2", "has version 2"),
        ('"@variants"', '"@varaints"', "Did you mean @variants?"),
    ],
)
def test_a_file_with_a_mistake_is_left_alone(project, old, new, said):
    write(project.file, text := MINE.replace(old, new))
    done = project.run("", "--discover", "--write")
    assert (done.code, said in done.err, project.file.read_text()) == (2, True, text), done.err


def test_a_secret_in_the_file_is_not_printed(project):
    write(project.file, MINE.replace("Wrong", "hunter2"))
    done = project.run(wrong(string="no"), "--discover", "--write", "--format", "json", secrets='["hunter2"]')
    assert ("[redacted] text" in done.out, "hunter2" in done.out) == (True, False)
    assert "hunter2 text" in project.file.read_text()


def test_nothing_is_written_for_a_provider_that_never_answers(project):
    write(project.file, MINE)
    done = project.run("Provider.initialize = lambda *_: 1 / 0", "--discover", "--write")
    assert (done.code, project.file.read_text()) == (3, MINE)


def test_write_needs_discovery_no_filter_and_a_file_for_each_adoption(project):
    twin = 'twin = Adoption("twin", store.backend(), lambda _: Provider(store), declaration="{}")'
    refused = {
        "give both": project.run("", "--write"),
        "takes no filter": project.run("", "--discover", "--write", "--partial", "--only", "*"),
        "has no declaration=": project.run("", "--discover", "--write", declaration="None"),
        "would both write": project.run(twin.format("mine.toml"), "--discover", "--write"),
    }
    assert [(done.code, said in done.err) for said, done in refused.items()] == [(2, True)] * 4
    assert not project.file.exists()
    assert project.run(twin.format("more/twin.toml"), "--discover", "--write").code == 0
    assert (project.folder / "more/twin.toml").read_text() == project.file.read_text()


def test_the_examples_files_are_valid():
    assert all(read_declaration(path).capabilities for path in EXAMPLES.glob("**/declarations/*.toml"))
    with pytest.raises(SetupError, match="unknown key"):
        read_declaration(ROOT / "pyproject.toml")
