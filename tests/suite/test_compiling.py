from cucumber_compatibility_kit import CompatibilityKit
from gherkin.ast_builder import AstBuilder
from gherkin.parser import Parser
from gherkin.pickles.compiler import Compiler

from tck.suite.compiling import BoundedCompiler
from tck.suite.loading import FEATURES
from tck.suite.parsing import LiteralCompiler


def compiled(text, compiler):
    document = {**Parser(AstBuilder()).parse(text), "uri": "a.feature"}
    return document, compiler().compile(document)


def test_our_compiler_agrees_with_the_stock_one():
    paths = [*CompatibilityKit().cck_features_folder_location.glob("*/*.feature"), *FEATURES.glob("core/*.feature")]
    assert len(paths) > 40
    for text in (path.read_text(encoding="utf-8") for path in paths):
        assert compiled(text, LiteralCompiler) == compiled(text, Compiler)


def test_a_header_is_filled_in_whatever_it_holds():
    text = "Feature: f\nScenario: s\nGiven <size (kB)> and <a.c> and <abc>\nExamples:\n|size (kB)|a.c|\n|1|\\1|\n"
    [scenario] = BoundedCompiler().scenarios(text, "a.feature")
    assert scenario.steps[0].text == "1 and \\1 and <abc>"
