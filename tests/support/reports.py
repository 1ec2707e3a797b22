"""Reports for tests: real ones, forgeries of them, and one in the official JavaScript tool's shape.

report = real_report().copy()
report.fail("core/metadata")
path = report.save(tmp_path)        # the envelope, with the digest recomputed
"""

import atexit
import contextlib
import copy
import functools
import hashlib
import json
import os
import shutil
import tempfile
import uuid
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from filelock import FileLock
from gherkin.stream.gherkin_events import GherkinEvents

from tck.report.protocol import RUN_MEDIA_TYPE
from tck.suite.loading import load_suite
from tck.suite.scenarios import scenarios_of

from support import Finished, messages, tck, write
from support.commands import invoke

REFERENCE = "tck.reference:in_process"
_GHERKIN = "text/x.cucumber.gherkin+plain"
_SDKS = {
    "go": ("github.com/open-feature/go-sdk", "v1.20.0"),
    "java": ("dev.openfeature:sdk", "1.22.0"),
    "javascript": ("@openfeature/server-sdk", "1.23.0"),
}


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
def real_run(target=REFERENCE, suite="core"):
    """The JSON output and the envelope's path of a run, made once for all tests. Change neither."""
    folder = runs_folder() / hashlib.sha256(f"{target} {suite}".encode()).hexdigest()[:12]
    output = folder.with_suffix(".out")
    with FileLock(folder.with_suffix(".lock")):
        if not output.exists():
            options = ("--suite", suite, "--expect-deviations", "--format", "json", "--report-dir", folder)
            finished = tck("run", target, *options)
            assert len(list(folder.glob("*.json"))) == 1, finished
            output.write_text(json.dumps(vars(finished)))
    return Finished(**json.loads(output.read_text())), next(folder.glob("*.json"))


def real_report_path(target=REFERENCE, suite="core"):
    return real_run(target, suite)[1]


def shared_target(name, source):
    """Writes an adoption's module once for all test processes, so that they can share its run."""
    path = runs_folder() / name
    with FileLock(path.with_suffix(".lock")):
        return str(path if path.exists() else write(path, source))


def real_report(target=REFERENCE):
    """A fresh copy of a real run's report, to edit."""
    return Forgery.of(real_report_path(target))


def _restated(recorded, stated):
    """A deviation of the run attachment that agrees with the envelope's, if that has one."""
    recorded = recorded or {"ids": [], "dormant": [], "unmatched": [], "intermittent": False}
    if not isinstance(stated, dict):
        return recorded
    published = ("summary", "issue", "capability")
    kept = {name: member for name, member in recorded.items() if name not in published}
    return kept | {name: stated[name] for name in published if isinstance(stated.get(name), str)}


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

    def save(self, folder, name=None, *, digest=True, identity=True):
        """Write both files and return the envelope's path. `name` also becomes the configuration.

        With `identity`, the stream is made to say of the provider, the SDK, the backend and the deviations what the
        envelope does.
        """
        envelope = copy.deepcopy(self.envelope)
        if name:
            envelope["provider"]["configuration"] = name
        name = name or "report"
        if identity:
            self._restate_identity(envelope)
        stream = "".join(json.dumps(message, separators=(",", ":")) + "\n" for message in self.messages).encode()
        envelope["results"] |= {"location": f"{name}.ndjson", "digest": sha256(stream)}
        if not digest:
            del envelope["results"]["digest"]
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.ndjson").write_bytes(stream)
        (folder / f"{name}.json").write_text(json.dumps(envelope, indent=2) + "\n", encoding="utf-8")
        return folder / f"{name}.json"

    def _restate_identity(self, envelope):
        provider, sdk, backend = (
            part if isinstance(part := envelope.get(name), dict) else {} for name in ("provider", "sdk", "backend")
        )
        said = {name: provider.get(name) for name in ("name", "language", "version", "configuration")}
        said |= {"sdk": sdk.get("name"), "sdkVersion": sdk.get("version"), "backend": backend.get("description")}
        needed = ("name", "language", "sdk", "sdkVersion")
        said = {name: text for name, text in said.items() if isinstance(text, str) or name not in needed}
        for message in self.messages:
            with contextlib.suppress(ValueError, KeyError, TypeError):  # A test may have broken it on purpose.
                if (attachment := message["attachment"])["mediaType"] == RUN_MEDIA_TYPE:
                    facts = json.loads(attachment["body"])
                    facts["tested"] = {
                        name: text for name, text in (facts["tested"] | said).items() if isinstance(text, str)
                    }
                    facts["deviations"] = [
                        _restated(own, stated)
                        for own, stated in zip_longest(facts["deviations"], envelope.get("knownDeviations", ()))
                    ]
                    attachment["body"] = json.dumps(facts)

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
    """The core suite in the official layout. Another tool's report is sound given this as `--suite`."""
    folder = scratch() / "suite"
    assert invoke("suite", "export", "core", "--out", folder).code == 0
    return folder


def foreign_envelope(language, sdk_version=None, *withheld):
    """As another language's tool would write it. It declares all else that the core suite has and the language can."""
    sdk, version = _SDKS[language]
    tags = {tag for scenario in load_suite("core").scenarios for tag in scenario.tags}
    if language == "javascript":
        tags.remove("@numeric-coercion")
    return {
        "schemaVersion": "1",
        "provider": {"name": "Acme", "language": language, "version": "2.0.0", "configuration": f"acme-{language}"},
        "sdk": {"name": sdk, "version": sdk_version or version},
        "tck": {"implementation": f"{language}-tck", "version": "0.1.0", "specRevision": "0123456789abcdef"},
        "backend": {"backendType" if language == "java" else "controlApi": "http"},
        "declaration": {"declared": sorted(tags.difference(withheld))},
        "results": {"format": "cucumber-messages"},
    }


def coarse_report(envelope=None, failing=None):
    """In the shape of the official JavaScript tool, which no Cucumber runner writes: one result for a whole scenario.

    Those with `failing` in a step fail. It needs no toolchain. support.runners has the reports of real runners.
    """
    envelope = envelope or foreign_envelope("javascript")
    moment = {"timestamp": {"seconds": 1, "nanos": 0}}
    about = {part: {"name": "by hand"} for part in ("implementation", "runtime", "os", "cpu")}
    report = Forgery(envelope, [{"meta": {"protocolVersion": "24.1.0", **about}}])
    features = GherkinEvents(GherkinEvents.Options(print_source=True, print_ast=True, print_pickles=True))
    for path in sorted((foreign_suite() / "gherkin").iterdir()):
        source = {"uri": f"gherkin/{path.name}", "data": path.read_text(encoding="utf-8"), "mediaType": _GHERKIN}
        report.messages += features.enum({"source": source})
    report.messages.append({"testRunStarted": moment})
    for pickle in report.all("pickle"):
        case, step, started = (str(uuid.uuid4()) for _ in range(3))
        result = {"status": "PASSED", "duration": {"seconds": 0, "nanos": 1_000_000}}
        if missing := [tag["name"] for tag in pickle["tags"] if tag["name"] not in report.declared]:
            result |= {"status": "SKIPPED", "message": f"{missing[0]} is not declared"}
        elif failing and any(failing in written["text"] for written in pickle["steps"]):
            result |= {"status": "FAILED", "message": "it went wrong on purpose"}
        within = {"testCaseStartedId": started, **moment}
        report.messages += [
            {"testCase": {"id": case, "pickleId": pickle["id"], "testSteps": [{"id": step}]}},
            {"testCaseStarted": {"id": started, "testCaseId": case, "attempt": 0, **moment}},
            {"testStepFinished": {"testStepId": step, "testStepResult": result, **within}},
            {"testCaseFinished": {"willBeRetried": False, **within}},
        ]
    report.messages.append({"testRunFinished": {"success": not failing, **moment}})
    return report
