import shlex
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tck import SetupError
from tck.files.documents import canonical_flags
from tck.suite import loading
from tck.suite.compiling import parse_feature
from tck.suite.loading import load_suite, releases

from support.adoptions import TWO_FLAGS, suite_folder

cells = st.text(st.characters(exclude_characters="|\\", exclude_categories=["C", "Z"]) | st.just(" "), max_size=60).map(
    str.strip
)


def ids_of_rows(rows):
    table = "".join(f"| {first} | {second} |\n" for first, second in rows)
    text = f"Feature: f\nScenario Outline: Größe & <a>\nGiven <a> <b>\nExamples:\n| a | b |\n{table}"
    return [scenario.id for scenario in parse_feature(text, "core/my file.feature").scenarios]


@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=4, unique=True))
def test_ids_are_distinct_safe_in_a_shell_and_independent_of_other_rows(rows):
    ids = ids_of_rows(rows)
    assert len(set(ids)) == len(rows)
    assert [shlex.quote(id) for id in ids] == ids
    assert ids == [ids_of_rows([row])[0] for row in rows]


def test_comments_and_line_ends_change_neither_id_nor_fingerprint_but_a_step_changes_the_fingerprint():
    def identities(text):
        return [(scenario.id, scenario.fingerprint) for scenario in parse_feature(text, "core/f.feature").scenarios]

    assert identities("\ufeff# new\n" + TWO_FLAGS.replace("\n", "\r\n")) == identities(TWO_FLAGS)
    before, after = identities(TWO_FLAGS)[1], identities(TWO_FLAGS.replace('"hi"', '"ho"'))[1]
    assert (before[0] == after[0], before[1] == after[1]) == (True, False)


@pytest.mark.parametrize("name", ["core", "full"])
def test_our_suites_are_in_the_ledger_or_say_that_they_are_drafts(name):
    release = load_suite(name).release
    assert (release in releases()) != release.label.endswith(" (draft)")
    assert load_suite(name).revision.startswith(f"{name}-")


def test_a_folder_claims_a_releases_commit_only_with_its_files_and_its_flags(tmp_path, monkeypatch):
    unknown = load_suite(str(suite_folder(tmp_path))).release
    official = replace(unknown, suite="official", name="v9", revisions=["abcdef12"])
    monkeypatch.setattr(loading, "releases", lambda: [official])
    assert load_suite(str(suite_folder(tmp_path, TWO_FLAGS.replace("\n", "\r\n").lstrip()))).revision == "abcdef12"
    assert load_suite(str(suite_folder(tmp_path, TWO_FLAGS + "# more"))).revision.startswith("dir-")
    flags = canonical_flags().to_flagd()
    flags["flags"]["integral-float-flag"]["variants"]["ten"] = 10
    assert load_suite(str(suite_folder(tmp_path, flags=flags))).revision.startswith("dir-")


def test_an_unknown_tag_is_refused_on_our_own_scenarios_alone(tmp_path):
    def suite_with_a_typo(folders, uri):
        return replace(
            load_suite("core"),
            folders=folders,
            files=(parse_feature("@objct" + TWO_FLAGS, uri),),
        )

    loading.refuse_bad_tags(suite_with_a_typo((tmp_path,), "gherkin/f.feature"))
    with pytest.raises(SetupError, match="Did you mean @object"):
        loading.refuse_bad_tags(suite_with_a_typo((), "core/f.feature"))
