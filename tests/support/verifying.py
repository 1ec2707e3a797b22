"""For the tests of `tck verify`."""

import json
import re

from tck.report.protocol import RUN_MEDIA_TYPE

from support import ROOT


def codes(verification):
    return {str(problem.code) for problem in verification.problems}


def edit_attachment(attachment, **members):
    attachment["body"] = json.dumps(json.loads(attachment["body"]) | members)


def edit_run_facts(report, **members):
    edit_attachment(report.first("attachment", mediaType=RUN_MEDIA_TYPE), **members)


def claim_missing_flag(report, case, flag):
    edit_run_facts(report, missingFlags={flag: "it cannot"})
    edit_attachment(next(a for a in case.all("attachment") if "scenario" in a["mediaType"]), missingFlags=[flag])


def stop_at_gate(report, case):
    case.skip("the backend lacks a flag")
    case.results[0]["status"] = "FAILED"
    report.first("testRunFinished")["success"] = False


def documented_codes():
    text = (ROOT / "docs/reports.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (`[a-z`, -]+`) \| ([13]) \|", text, re.MULTILINE)
    return [(code.strip("`"), status) for codes, status in rows for code in codes.split(", ")]
