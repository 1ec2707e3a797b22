"""Forgeries of a real report. Each has its digest recomputed, so only its content can give it away."""

import copy

import pytest

from tck.report.problems import Code, Problem
from tck.report.protocol import OBSERVATION_MEDIA_TYPE, RUN_MEDIA_TYPE, SCENARIO_MEDIA_TYPE
from tck.verification.verifying import verify

from support.reports import real_report
from support.verifying import claim_missing_flag, codes, documented_codes, edit_run_facts, stop_at_gate

MANDATORY = "core/metadata"
FORGERIES = []


def forgery(*expected):
    """The function edits the report, and may return the message that the first code must point at."""

    def register(function):
        FORGERIES.append(pytest.param(function, expected, id=function.__name__))
        return function

    return register


def insert_after(report, body, kind, new):
    report.messages.insert(report.line_of(body), {kind: new})
    return new


def start_again(report, case):
    again = copy.deepcopy(report.messages[report.line_of(case.started) - 1 : report.line_of(case.execution[-1])])
    for [body] in (message.values() for message in again):
        body["id" if "id" in body else "testCaseStartedId"] = "again"
    report.messages[-1:-1] = again
    return report.first("testCaseStarted", id="again")


def drop_file(report, uri):
    for case in report.cases(uri.removesuffix(".feature") + "/"):
        report.remove(*case.execution, case.test_case, case.pickle)
    report.remove(report.first("source", uri=uri), report.first("gherkinDocument", uri=uri))


@forgery("envelope-invalid")
def a_member_of_its_own(report):
    report.envelope["provider"]["certified"] = True


@forgery("envelope-invalid")
def no_sdk(report):
    del report.envelope["sdk"]


@forgery("reserved-capability")
def a_reserved_capability_declared(report):
    report.declared.append("@caching")


@forgery("reserved-capability")
def a_reserved_capability_in_a_deviation(report):
    report.envelope["knownDeviations"] = [{"summary": "It caches", "capability": "@caching"}]


@forgery("declared-without-scenario")
def a_capability_that_the_suite_lacks(report):
    report.declared.append("@teleportation")


@forgery("inexpressible-declared")
def a_capability_beyond_the_language(report):
    report.envelope["provider"]["language"] = "javascript"


@forgery("skip-unexplained")
def a_declined_capability_declared_afterwards(report):
    report.withhold("@variants").declared.append("@variants")


@forgery("skip-unexplained")
def a_mandatory_scenario_skipped(report):
    (case := report.case(MANDATORY)).skip("@events is not declared")
    return case.all("testStepFinished")[0]


@forgery("skip-unexplained")
def a_failure_turned_into_a_skip(report):
    (case := report.case("@object")).step_results[-1]["status"] = "SKIPPED"
    return case.all("testStepFinished")[-2]


@forgery("inexpressible-declared")
def a_skip_excused_by_our_own_attachment(report):
    report.case("@variants").skip("beyond the language")
    edit_run_facts(report, inexpressible={"@variants": "Python cannot"})


@forgery("undeclared-ran")
def a_failing_capability_undeclared_afterwards(report):
    report.fail("@large-integers").declared.remove("@large-integers")


@forgery("undeclared-ran")
def a_gate_that_skips_while_the_steps_pass(report):
    report.declared.remove("@large-integers")
    report.case("@large-integers").results[0]["status"] = "SKIPPED"


@forgery("success-mismatch")
def success_in_spite_of_a_failure(report):
    (finished := report.fail(MANDATORY).first("testRunFinished"))["success"] = True
    return finished


@forgery("success-mismatch")
def success_in_spite_of_an_undefined_step(report):
    report.case(MANDATORY).step_results[0]["status"] = "UNDEFINED"


@forgery("success-mismatch")
def success_in_spite_of_a_failed_hook(report):
    report.case(MANDATORY).results[-1]["status"] = "FAILED"


@forgery("success-mismatch")
def a_failure_repainted_and_success_forgotten(report):
    report.first("testRunFinished")["success"] = False


@forgery("result-missing", "success-mismatch")
def a_result_deleted(report):
    report.remove((case := report.case(MANDATORY)).all("testStepFinished")[-2])
    return case.started


@forgery("result-missing", "success-mismatch")
def a_hooks_result_deleted(report):
    report.remove(report.case(MANDATORY).all("testStepFinished")[-1])


@forgery("result-missing", "success-mismatch")
def a_failure_turned_into_unknown_which_ranks_below_passed(report):
    (finished := report.case(MANDATORY).all("testStepFinished")[-2])["testStepResult"]["status"] = "UNKNOWN"
    return finished


@forgery("result-repeated", "success-mismatch")
def a_pass_written_over_a_failure(report):
    finished = report.case(MANDATORY).all("testStepFinished")[-2]
    second = insert_after(report, finished, "testStepFinished", copy.deepcopy(finished))
    finished["testStepResult"]["status"] = "FAILED"
    return second


@forgery("steps-differ")
def a_step_dropped_from_the_plan(report):
    case = report.case(MANDATORY)
    id = case.test_case["testSteps"].pop(-2)["id"]
    report.remove(*(body for body in case.execution if body.get("testStepId") == id))
    return case.test_case


@forgery("steps-differ")
def steps_in_another_order(report):
    steps = report.case(MANDATORY).test_case["testSteps"]
    steps[1], steps[2] = steps[2], steps[1]


@forgery("steps-differ")
def a_step_passed_off_as_a_hook(report):
    step = report.case(MANDATORY).test_case["testSteps"][-2]
    del step["pickleStepId"]
    step["hookId"] = "release"


@forgery("case-missing")
def a_scenario_that_never_started(report):
    report.remove(*(case := report.case(MANDATORY)).execution)
    return case.test_case


@forgery("case-missing")
def a_pickle_without_a_test_case(report):
    report.remove(*(case := report.case(MANDATORY)).execution, case.test_case)
    return case.pickle


@forgery("case-unfinished")
def a_scenario_that_never_finished(report):
    report.remove(*(case := report.case(MANDATORY)).all("testCaseFinished"))
    return case.started


@forgery("case-unfinished")
def a_failure_hidden_behind_a_retry_that_never_came(report):
    report.fail(MANDATORY).case(MANDATORY).all("testCaseFinished")[0]["willBeRetried"] = True


@forgery("case-repeated")
def a_pass_counted_twice(report):
    return start_again(report, report.case(MANDATORY))


@forgery("case-repeated")
def two_test_cases_for_one_pickle(report):
    case = report.case(MANDATORY).test_case
    return insert_after(report, case, "testCase", case | {"id": "twin"})


@forgery("case-retried")
def a_failure_retried_until_it_passed(report):
    again = start_again(report, case := report.case(MANDATORY))
    again["attempt"], case.step_results[-1]["status"] = 1, "FAILED"
    case.all("testCaseFinished")[0]["willBeRetried"] = True
    return again


@forgery("case-retried")
def a_retry_whose_first_attempt_was_deleted(report):
    report.case(MANDATORY).started["attempt"] = 1


@forgery("run-unfinished")
def a_run_that_never_finished(report):
    report.messages.pop()


@forgery("run-unfinished")
def a_run_that_never_started(report):
    report.remove(report.first("testRunStarted"))


@forgery("run-repeated")
def a_second_ending(report):
    report.messages.append(copy.deepcopy(report.messages[-1]))
    return report.messages[-1]["testRunFinished"]


@forgery("out-of-order")
def a_scenario_added_after_the_end(report):
    report.messages.insert(report.line_of(report.all("testCaseStarted")[-1]) - 1, report.messages.pop())


@forgery("not-one-message")
def two_messages_on_a_line(report):
    report.messages[0] |= report.messages.pop(1)
    return report.first("meta")


@forgery("not-one-message")
def a_line_that_is_no_object(report):
    report.messages.insert(1, ["PASSED"])


@forgery("message-invalid", "result-missing", "success-mismatch")
def a_status_of_its_own(report):
    (finished := report.case(MANDATORY).all("testStepFinished")[-2])["testStepResult"]["status"] = "FINE"
    return finished


@forgery("message-invalid", "run-unfinished")
def success_as_text_which_other_readers_take_for_true(report):
    report.first("testRunFinished")["success"] = "false"


@forgery("duplicate-id")
def a_pickle_defined_twice(report):
    pickle = report.case(MANDATORY).pickle
    return insert_after(report, pickle, "pickle", pickle | {"name": "Another"})


@forgery("duplicate-id")
def a_second_source_under_another_spelling(report):
    source = report.first("source")
    return insert_after(report, source, "source", source | {"uri": source["uri"].replace("/", "\\")})


@forgery("dangling-reference")
def a_result_for_a_step_that_was_not_planned(report):
    finished = report.case(MANDATORY).all("testStepFinished")[0]
    return insert_after(report, finished, "testStepFinished", finished | {"testStepId": "ghost"})


@forgery("dangling-reference")
def a_hook_that_is_not_defined(report):
    report.remove(report.first("hook"))


@forgery("dangling-reference")
def a_step_definition_that_is_not_defined(report):
    (case := report.case(MANDATORY).test_case)["testSteps"][1]["stepDefinitionIds"] = ["ghost"]
    return case


@forgery("dangling-reference")
def a_pickle_of_no_scenario(report):
    (pickle := report.case(MANDATORY).pickle)["astNodeIds"] = ["ghost"]
    return pickle


@forgery("dangling-reference")
def a_test_case_from_another_run(report):
    (case := report.first("testCase"))["testRunStartedId"] = "yesterday"
    return case


@forgery("pickle-missing")
def a_scenario_removed_without_a_trace(report):
    report.remove(*(case := report.case(MANDATORY)).execution, case.test_case, case.pickle)
    return report.first("source", uri="core/metadata.feature")


@forgery("pickle-missing")
def one_row_of_an_outline_removed(report):
    case = next(case for case in report.cases() if len(case.pickle["astNodeIds"]) == 2)
    report.remove(*case.execution, case.test_case, case.pickle)


@forgery("pickle-differs")
def a_tag_added_to_excuse_a_skip(report):
    case = report.withhold("@variants").case(MANDATORY)
    case.pickle["tags"].append({"name": "@variants"})
    case.skip("@variants is not declared")
    return case.pickle


@forgery("pickle-differs")
def a_tag_taken_off(report):
    report.case("@variants").pickle["tags"] = []


@forgery("pickle-differs")
def a_weaker_step(report):
    report.case(MANDATORY).pickle["steps"][-1]["text"] = "no exception should have been thrown"


@forgery("pickle-differs")
def a_weaker_table(report):
    step = next(step for pickle in report.all("pickle") for step in pickle["steps"] if "argument" in step)
    step["argument"]["dataTable"]["rows"].pop()


@forgery("pickle-differs")
def a_scenario_given_another_id_through_the_document(report):
    document = report.first("gherkinDocument", uri="core/metadata.feature")
    document["feature"]["children"][-1]["scenario"]["name"] = "Something harmless"


@forgery("source-missing", "suite-incomplete")
def a_source_left_out(report):
    report.remove(report.first("source", uri="core/metadata.feature"))


@forgery("source-invalid", "suite-altered")
def a_source_that_is_not_gherkin(report):
    (source := report.first("source"))["data"] = "Not Gherkin"
    return source


@forgery("suite-incomplete")
def a_whole_file_left_out(report):
    drop_file(report, "core/metadata.feature")


@forgery("suite-incomplete")
def a_file_moved_to_the_extensions_where_it_may_skip(report):
    report.case(MANDATORY).skip("not today")
    for kind in ("source", "gherkinDocument", "pickle"):
        for body in report.all(kind, uri="core/metadata.feature"):
            body["uri"] = "extensions/metadata.feature"


@forgery("suite-altered")
def a_source_and_its_pickle_weakened_alike(report):
    step, source = report.case(MANDATORY).pickle["steps"][-1], report.first("source", uri="core/metadata.feature")
    source["data"], step["text"] = source["data"].replace(step["text"], "all is well"), "all is well"
    return source


@forgery("revision-mismatch")
def the_official_commit_claimed(report):
    report.envelope["tck"]["specRevision"] = "FF68ADB4" + "0" * 32


@forgery("revision-mismatch")
def the_official_release_claimed(report):
    report.envelope["tck"]["specRelease"] = "v0.1.0"


@forgery("partial-run")
def an_envelope_put_on_a_partial_run(report):
    edit_run_facts(report, partial=True)
    return report.first("attachment", mediaType=RUN_MEDIA_TYPE)


@forgery("attachment-invalid")
def a_failure_passed_off_as_not_tested(report):
    case = report.fail("@large-integers").case("@large-integers")
    claim_missing_flag(report, case, "huge-integer-flag")


@forgery("attachment-invalid")
def not_tested_for_lack_of_a_flag_that_it_does_not_use(report):
    stop_at_gate(report, case := report.case(MANDATORY))
    claim_missing_flag(report, case, "huge-integer-flag")


@forgery("attachment-invalid")
def an_observation_that_is_none(report):
    (attachment := report.first("attachment", mediaType=OBSERVATION_MEDIA_TYPE))["body"] = '{"record": "call"}'
    return attachment


@forgery("attachment-invalid")
def not_tested_for_lack_of_a_flag_that_the_run_does_not_lack(report):
    stop_at_gate(report, case := report.case("@large-integers"))
    claim_missing_flag(report, case, "huge-integer-flag")
    edit_run_facts(report, missingFlags={})


def said_twice(report, kind, **members):
    return insert_after(report, body := report.first(kind, **members), kind, dict(body))


@forgery("attachment-invalid")
def two_accounts_of_the_run(report):
    return said_twice(report, "attachment", mediaType=RUN_MEDIA_TYPE)


@forgery("attachment-invalid")
def two_accounts_of_a_scenario(report):
    return said_twice(report, "attachment", mediaType=SCENARIO_MEDIA_TYPE)


@forgery("run-repeated")
def a_run_that_starts_twice(report):
    return said_twice(report, "testRunStarted")


@forgery("case-repeated")
def a_test_case_that_finishes_twice(report):
    return said_twice(report, "testCaseFinished")


@forgery("duplicate-id")
def two_nodes_of_a_document_with_one_id(report):
    document = report.first("gherkinDocument", uri=f"{MANDATORY}.feature")
    document["feature"]["children"].append(document["feature"]["children"][-1])
    return document


@forgery("duplicate-id", "dangling-reference")
def two_test_steps_with_one_id(report):
    test_case = report.case(MANDATORY).test_case
    test_case["testSteps"][-1]["id"] = test_case["testSteps"][0]["id"]
    return test_case


@forgery("result-missing", "dangling-reference")
def an_unknown_hook_of_the_run_that_never_finishes(report):
    return insert_after(report, report.first("testRunStarted"), "testRunHookStarted", {"id": "h", "hookId": "none"})


@forgery("dangling-reference")
def a_hook_of_the_run_that_never_started(report):
    finished = {"testRunHookStartedId": "h", "result": {"status": "PASSED"}}
    return insert_after(report, report.first("testRunStarted"), "testRunHookFinished", finished)


@forgery("pickle-differs", "case-missing")
def one_pickle_too_many(report):
    pickle = report.case(MANDATORY).pickle
    return insert_after(report, pickle, "pickle", pickle | {"id": "again"})


@pytest.mark.parametrize(("forge", "expected"), FORGERIES)
def test_a_forgery_is_rejected_with_its_codes_and_no_others(forge, expected, tmp_path):
    report = real_report()
    culprit = forge(report)
    verification = verify(report.save(tmp_path))
    assert (verification.exit_code, codes(verification)) == (1, set(expected))
    if culprit is not None:
        assert report.line_of(culprit) in [p.line for p in verification.problems if p.code == expected[0]]


def test_all_problems_are_listed_at_once(tmp_path):
    report = real_report()
    for forge in (no_sdk, a_reserved_capability_declared, a_tag_taken_off, a_run_that_never_finished):
        forge(report)
    expected = {"envelope-invalid", "reserved-capability", "pickle-differs", "run-unfinished"}
    assert codes(verify(report.save(tmp_path))) == expected


def test_a_dropped_file_under_an_unknown_revision_is_still_no_pass(tmp_path):
    report = real_report()
    drop_file(report, "core/metadata.feature")
    report.envelope["tck"]["specRevision"] = "unheard-of"
    verification = verify(report.save(tmp_path))
    [problem] = verification.problems
    assert (verification.exit_code, problem.code) == (3, "unknown-suite")
    assert "core/metadata.feature" in problem.message


def test_the_docs_explain_every_code():
    assert sorted(documented_codes()) == sorted((code, "1" if Problem(code, "").is_proven else "3") for code in Code)
