"""Reports for tests: real ones, forgeries of them, and one as another language's TCK would write it.

report = real_report().copy()
report.fail("core/metadata")
path = report.save(tmp_path)        # the envelope, with the digest recomputed
"""

import atexit
import copy
import functools
import hashlib
import json
import os
import shutil
import tempfile
import uuid
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from tck.suite.scenarios import scenarios_of

from support import Finished, messages, tck

REFERENCE = "tck.reference:in_process"
_ID_LISTS = ("astNodeIds", "stepDefinitionIds")


@functools.cache
def scratch():
    """A folder of this process's own."""
    folder = Path(tempfile.mkdtemp(prefix="tck-reports-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def runs_folder():
    """The process that starts the tests makes it, and xdist's workers inherit its name."""
    return Path(os.environ.setdefault("REAL_RUNS_FOLDER", str(scratch())))


@functools.cache
def real_run(target=REFERENCE):
    """The JSON output and the envelope's path of a run of the core suite, made once for all tests. Change neither."""
    folder = runs_folder() / hashlib.sha256(str(target).encode()).hexdigest()[:12]
    output = folder.with_suffix(".out")
    with FileLock(folder.with_suffix(".lock")):
        if not output.exists():
            options = ("--suite", "core", "--expect-deviations", "--format", "json", "--report-dir", folder)
            finished = tck("run", target, *options)
            assert len(list(folder.glob("*.json"))) == 1, finished
            output.write_text(json.dumps(vars(finished)))
    return Finished(**json.loads(output.read_text())), next(folder.glob("*.json"))


def real_report_path(target=REFERENCE):
    return real_run(target)[1]


def real_report(target=REFERENCE):
    """A fresh copy of a real run's report, to edit."""
    return Forgery.of(real_report_path(target))


@dataclass
class Forgery:
    """An envelope and its messages as plain JSON. Edit them at will, then `save`."""

    envelope: dict
    messages: list

    @classmethod
    def of(cls, path):
        envelope = json.loads(Path(path).read_text(encoding="utf-8"))
        return cls(envelope, messages(Path(path).with_name(envelope["results"]["location"])))

    def copy(self):
        return copy.deepcopy(self)

    def save(self, folder, name=None, *, digest=True):
        """Write both files and return the envelope's path. `name` also becomes the configuration."""
        envelope = copy.deepcopy(self.envelope)
        if name:
            envelope["provider"]["configuration"] = name
        name = name or "report"
        stream = "".join(json.dumps(message, separators=(",", ":")) + "\n" for message in self.messages).encode()
        envelope["results"] |= {"location": f"{name}.ndjson", "digest": sha256(stream)}
        if not digest:
            del envelope["results"]["digest"]
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.ndjson").write_bytes(stream)
        (folder / f"{name}.json").write_text(json.dumps(envelope, indent=2) + "\n", encoding="utf-8")
        return folder / f"{name}.json"

    @property
    def declared(self):
        return self.envelope["declaration"]["declared"]

    def all(self, kind, **members):
        """The bodies of the messages of one kind that have these members."""
        bodies = (message[kind] for message in self.messages if kind in message)
        return [body for body in bodies if all(body.get(name) == value for name, value in members.items())]

    def first(self, kind, **members):
        return self.all(kind, **members)[0]

    def remove(self, *bodies):
        gone = set(map(id, bodies))
        self.messages = [message for message in self.messages if gone.isdisjoint(map(id, message.values()))]

    def line_of(self, body):
        return next(n for n, message in enumerate(self.messages, 1) if any(b is body for b in message.values()))

    def cases(self, which=""):
        """The scenarios that carry a tag, or whose id starts with `which`."""
        return [
            Case(self, scenario)
            for document in self.all("gherkinDocument")
            for scenario in scenarios_of(document, self.all("pickle", uri=document["uri"]))
            if which in scenario.tags or scenario.id.startswith(which)
        ]

    def case(self, which=""):
        return self.cases(which)[0]

    def fail(self, which, message="expected true, got false"):
        """Make these scenarios fail at their last step. The report stays sound."""
        for case in self.cases(which):
            case.step_results[-1].update(status="FAILED", message=message)
        self.first("testRunFinished")["success"] = False
        return self

    def withhold(self, tag):
        """Undeclare a capability and skip its scenarios at the gate. The report stays sound."""
        self.declared.remove(tag)
        for case in self.cases(tag):
            case.skip(f"{tag} is not declared")
        return self


class Case:
    """The messages of one scenario."""

    def __init__(self, report, scenario):
        self.report, self.scenario, self.id = report, scenario, scenario.id

    @functools.cached_property
    def pickle(self):
        return self.report.first("pickle", id=self.scenario.pickle_id)

    @functools.cached_property
    def test_case(self):
        return self.report.first("testCase", pickleId=self.scenario.pickle_id)

    @functools.cached_property
    def started(self):
        return self.report.first("testCaseStarted", testCaseId=self.test_case["id"])

    def all(self, kind):
        return self.report.all(kind, testCaseStartedId=self.started["id"])

    @property
    def results(self):
        """Those of the gate, the steps and the release."""
        return [finished["testStepResult"] for finished in self.all("testStepFinished")]

    @property
    def step_results(self):
        return self.results[1:-1]

    @property
    def execution(self):
        kinds = ("testStepStarted", "attachment", "testStepFinished", "testCaseFinished")
        return [self.started, *(body for kind in kinds for body in self.all(kind))]

    def skip(self, reason):
        for result in self.results:
            result["status"] = "SKIPPED"
            result.pop("message", None)
        self.results[0]["message"] = reason
        self.report.remove(*(body for body in self.all("attachment") if "observation" in body["mediaType"]))


def sha256(data):
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


@functools.cache
def foreign_suite():
    """The core suite in the official layout. Give it as `--suite` with a `foreign_report`."""
    from tck.suite.loading import FEATURES

    folder = scratch() / "suite"
    shutil.copytree(FEATURES / "core", folder / "gherkin")
    (folder / "flags").mkdir()
    shutil.copy(FEATURES / "flags/canonical.json", folder / "flags/canonical-flags.json")
    return folder


def foreign_report(language="java", version="24.0.1"):
    """A real run retold with UUID ids, classpath: uris and none of our attachments.

    It is sound given `foreign_suite()`, and "cannot tell" without.
    """
    report = real_report()
    report.remove(*report.all("attachment"))
    for tag in {"java": ["@large-integers"], "javascript": ["@numeric-coercion"]}.get(language, ()):
        report.withhold(tag)
    report.messages = [_foreign(message) for message in report.messages]
    report.first("meta").update(protocolVersion=version, implementation={"name": "cucumber-jvm", "version": "7.18.0"})
    # Messages 21 to 24 have none of these members.
    for kind, member in (("testRunStarted", "id"), ("hook", "type")):
        for body in report.all(kind):
            del body[member]
    report.envelope |= {
        "provider": {"name": "Acme", "language": language, "version": "2.0.0", "configuration": f"acme-{language}"},
        "sdk": {"name": "dev.openfeature:sdk", "version": "1.18.0"},
        "tck": {"implementation": f"{language}-tck", "version": "0.1.0", "specRevision": "0123456789abcdef"},
    }
    report.envelope["results"]["formatVersion"] = version
    return report


def _foreign(value, name=""):
    if isinstance(value, dict):
        return {key: _foreign(member, key) for key, member in value.items() if key != "testRunStartedId"}
    if isinstance(value, list):
        return [_foreign(item, name) for item in value]
    if name == "id" or name.endswith("Id") or name in _ID_LISTS:
        return str(uuid.uuid5(uuid.NAMESPACE_OID, value))
    if name == "uri" and value.startswith("core/"):
        return f"classpath:gherkin/{value.removeprefix('core/')}"
    return value
