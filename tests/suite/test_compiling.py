import pytest
from cucumber_compatibility_kit import CompatibilityKit
from gherkin.pickles.compiler import Compiler
from gherkin.stream.id_generator import IdGenerator

from tck.suite.compiling import BoundedCompiler, TooLarge, parse_feature
from tck.suite.loading import FEATURES
from tck.suite.parsing import compile_pickles, parse_document

EVERY_PLACE = """
Feature: <a>
Background:
  Given <a>
Rule: r
Scenario: <a> and <b>
  Given <a>
    | <a> | x<b> |
  And <b>
    ```<a>
    <b>
    ```
  Examples:
    | a   | b |
    | <b> | 2 |
  Examples:
"""


def test_our_pickles_are_those_of_the_stock_compiler():
    paths = [*CompatibilityKit().cck_features_folder_location.glob("*/*.feature"), *FEATURES.glob("*/*.feature")]
    assert len(paths) > 40
    for text in (EVERY_PLACE, *(path.read_text(encoding="utf-8") for path in paths)):
        document = parse_document(text, "a.feature", IdGenerator())
        assert compile_pickles(document, IdGenerator()) == Compiler().compile(document)


def test_a_header_is_filled_in_whatever_it_holds():
    text = "Feature: f\nScenario: s\nGiven <size (kB)> and <a.c> and <abc>\nExamples:\n|size (kB)|a.c|\n|1|\\1|\n"
    [scenario] = BoundedCompiler().scenarios(text, "a.feature")
    assert scenario.steps[0].text == "1 and \\1 and <abc>"


def test_a_source_that_names_a_file_is_not_opened(tmp_path):
    (path := tmp_path / "a.feature").write_text("Feature: f\nScenario: s\nGiven a\n")
    with pytest.raises(ValueError, match=r"got '.*a\.feature'"):
        BoundedCompiler().scenarios(str(path), "a.feature")


ROWS = "Examples:\n|a|\n" + "|1|\n" * 1000
DOUBLING = "|".join(f"c{n}" for n in range(40)) + "|\n|" + "|".join(f"<c{n + 1}><c{n + 1}>" for n in range(40))
BOMBS = {
    "steps by rows": "Feature: f\nScenario: s\n" + "Given a\n" * 1000 + ROWS,
    "cells by rows": "Feature: f\nScenario: s\nGiven a\n" + "|a|\n" * 1000 + ROWS,
    "docstring by rows": f"Feature: f\nScenario: s\nGiven a\n```\n{'x' * 100_000}\n```\n{ROWS}",
    "description by rows": f"Feature: f\nScenario: s\n{'x' * 100_000}\nGiven a\n{ROWS}",
    "name by rows": f"Feature: f\nScenario: {'x' * 100_000}\nGiven a\n{ROWS}",
    "tags by rows": "Feature: f\nScenario: s\nGiven a\n" + "@t\n" * 1000 + ROWS,
    "tags by scenarios": "@t\n" * 1000 + "Feature: f\nRule: r\n" + "Scenario: s\n" * 1000,
    "background by scenarios": "Feature: f\nBackground:\n" + "Given a\n" * 1000 + "Scenario: s\nGiven a\n" * 1000,
    "background by rules": "Feature: f\nBackground:\n" + "Given a\n" * 1000 + "Rule: r\n" * 1000,
    "placeholders in cells": f"Feature: f\nScenario: s\nGiven <c0>\nExamples:\n|{DOUBLING}|\n",
    "blanks": f"Feature: f\nScenario: s\nGiven a\n|a{' ' * 10_000}b|\n",
}


@pytest.mark.parametrize("name", BOMBS)
def test_a_small_source_that_would_expand_without_end_is_refused(name):
    with pytest.raises(TooLarge, match="expand to more than the limit of 64 MB"):
        BoundedCompiler().scenarios(BOMBS[name], "a.feature")


def test_the_limit_on_sources_is_for_all_of_a_report_together():
    compiler = BoundedCompiler()
    assert compiler.scenarios("#\n" * 1000, "a.feature") == []
    with pytest.raises(TooLarge, match="250,000 lines"):
        compiler.scenarios("#\n" * 249_500, "b.feature")


def test_a_long_run_of_digits_is_within_the_limits():
    digits = "1" * 500_000
    text = f"Feature: f\nScenario: s\nSpec: {digits}, 2.2.3\nGiven a\n| {digits} |"
    [scenario] = parse_feature(text, "extensions/f.feature").scenarios
    assert (scenario.requirements, scenario.steps[0].table) == (("2.2.3",), ((digits,),))
