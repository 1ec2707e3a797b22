"""What the tests of the release gates share."""

import functools
import json
from dataclasses import dataclass

from tck.parity.judge import judge_parity
from tck.parity.plan import Rollout
from tck.parity.sample import PopulationRun, Sample

from support.commands import invoke
from support.reports import Forgery, real_report_path, scratch
from support.schemas import conforming


def budget(*rules):
    tables = (f'[[rule]]\nslice = "{slice}"\nmax_regressions = {most}\n' for slice, most in rules)
    return "calibrated = true\n" + "".join(tables)


STRICT = budget(("all", 0))


@functools.cache
def _reference_baseline():
    path = scratch() / "reference-baseline.json"
    assert invoke("baseline", real_report_path(), "-o", path).code == 0
    return path.read_bytes()


def gate_in(tmp_path):
    """A function that gates one report against the baseline of another. Each is a path, a Forgery, or None
    for the reference's."""

    def run(report=None, budget=STRICT, *options, before=None, suites=()):
        paths = [
            side.save(tmp_path / name) if isinstance(side, Forgery) else side or real_report_path()
            for name, side in (("before", before), ("after", report))
        ]
        known = [argument for suite in suites for argument in ("--suite", suite)]
        if before is None and not suites:
            (tmp_path / "baseline.json").write_bytes(_reference_baseline())
        else:
            frozen = invoke("baseline", paths[0], "-o", tmp_path / "baseline.json", *known)
            assert frozen.code == 0, frozen
        if budget is not None:
            (tmp_path / "budget.toml").write_bytes(budget.encode() if isinstance(budget, str) else budget)
            known += ["--budget", tmp_path / "budget.toml"]
        options = options or ("--format", "json")
        return invoke("gate", paths[1], "--baseline", tmp_path / "baseline.json", *known, *options)

    return run


def verdicts(finished):
    return {rule["name"]: rule["verdict"] for rule in conforming(finished.json, "gate")["rules"]}


def changes(finished):
    return {case["id"]: case["change"] for case in finished.json["cases"] if case["change"] != "unchanged"}


def served(errors=0, **counts):
    """A sample of a string flag, in which nobody got another answer when asked again."""
    labelled = {json.dumps(value): count for value, count in counts.items()}
    return Sample(labelled, {"GENERAL": errors} if errors else {}, asked_again=1)


@dataclass
class Scored:
    """One rollout's verdict, and its checks by name."""

    verdict: str
    checks: dict

    def named(self, verdict):
        return {name for name, check in self.checks.items() if check.verdict == verdict}


def rollout(**settings):
    return Rollout.model_validate({"flag": "f", "type": "string", "default": "off"} | settings)


def score(sample, gold=None, plan=None, **settings):
    trial = PopulationRun("test", sample.size, sample.size, {"f": sample})
    card = judge_parity([plan or rollout(**settings)], trial, {"f": gold} if gold else {})
    return Scored(card.verdict, {check.title: check for check in card.rollouts[0].checks})
