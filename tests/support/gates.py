"""What the tests of the release gates share."""

import json
from dataclasses import dataclass

import jsonschema
from click.testing import CliRunner

from tck.cli import cli
from tck.judges.parity.judge import judge_parity
from tck.judges.parity.plan import Rollout
from tck.judges.parity.scorecard import Trial
from tck.model.sample import Sample

from support import ROOT, Finished


def invoke(*arguments):
    """The command, in this process."""
    done = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert "provider-tck itself" not in done.stderr, done.stderr
    return Finished(done.exit_code, done.stdout, done.stderr)


def conforming(data, schema):
    schema = json.loads((ROOT / f"schemas/{schema}.schema.json").read_text(encoding="utf-8"))
    jsonschema.validate(data, schema, jsonschema.Draft202012Validator)
    return data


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
    trial = Trial("test", sample.size, sample.size, {"f": sample})
    card = judge_parity([plan or rollout(**settings)], trial, {"f": gold} if gold else {})
    return Scored(card.verdict, {check.name: check for check in card.rollouts[0].checks})
