"""Reports of every kind that `tck show` must tell apart, made once in each process."""

import functools

from tck.show.command import read_reports
from tck.show.labels import side_by_side

from support import EXAMPLES, write
from support.reports import (
    Forgery,
    coarse_report,
    foreign_envelope,
    real_report,
    real_report_path,
    scratch,
    shared_target,
)

FAILED = "core/metadata/the-provider-has-a-name"
DEVIATING = "core/errors/a-flag-that-does-not-exist-is-not-found"
OUTAGE = "core/events/an-outage-makes-the-provider-stale-until-it-ends"
UNSTEADY = "core/evaluation/a-flag-resolves-to-its-value/string-zero-flag,String,fallback,"
ISSUE = "https://example.org/issues/7#_a_"

# Markup for every format, and what a terminal or a text layout would obey.
HOSTILE = (
    "</script><script>pwn()</script><img src=x onerror=pwn()>\"'&amp; ]]><!-- [a](javascript:pwn()) `|` **b** "
    "[red]{{7*7}} @all \x1b[2J\x00\u202e\ud800\n# end"
)
HOSTILE_START = HOSTILE.partition("\x1b")[0].strip()

_FLAWED = f"""
    from tck import Adoption, KnownDeviation
    from tck.backends import InProcess
    from tck.reference.provider import ReferenceProvider
    from tck.reference.provider import Store

    store = Store()
    flawed = Adoption(
        name="flawed",
        backend=InProcess(store.seed, store.stop, store.start, missing_flags={{"huge-integer-flag": "too large"}}),
        provider=lambda endpoint: ReferenceProvider(store),
        known_deviations=[
            KnownDeviation("It finds every flag", "{ISSUE}", scenarios=["{DEVIATING}"], intermittent=True),
            KnownDeviation("It rounds numbers", capability="@numeric-coercion"),
        ],
    )
"""

_FAILS_ONCE = """
    from dataclasses import replace
    from pathlib import Path

    from tck import Adoption
    from tck.reference.provider import ReferenceProvider, Store

    store, failed = Store(), Path(__file__).with_suffix(".failed")

    class Provider(ReferenceProvider):
        def resolve_string_details(self, flag_key, *arguments, **options):
            details = super().resolve_string_details(flag_key, *arguments, **options)
            if flag_key != "string-zero-flag" or failed.exists():
                return details
            failed.touch()
            return replace(details, value="only once")

    unsteady = Adoption("unsteady", store.backend(), lambda endpoint: Provider(store))
"""


def unsteady_report_path():
    """A real run of a provider that gives one wrong value, in UNSTEADY, and never again."""
    return real_report_path(shared_target("fails_once.py", _FAILS_ONCE))


def _lucky_report():
    """Its intermittent deviation did not show."""
    return real_report(shared_target("flawed.py", _FLAWED))


def flawed_report():
    """Sound, with a failure, a known deviation, an untested scenario, and withheld and unexamined capabilities."""
    return _lucky_report().fail(FAILED, "the name is blank").fail(DEVIATING).withhold("@events")


def _full_report():
    return Forgery.of(real_report_path(suite="full"))


def _forged(folder, report=real_report, name="forged"):
    path = report().save(folder, name)
    stream = path.with_suffix(".ndjson")
    stream.write_bytes(stream.read_bytes().replace(b'"provider-tck"', b'"provider-TCK"', 1))
    return path


def _hostile(folder):
    report = flawed_report().fail(FAILED, HOSTILE)
    envelope = report.envelope
    text = HOSTILE.replace("\ud800", "")
    envelope["provider"] |= {"name": text, "configuration": text, "version": text, "repository": "javascript:pwn()"}
    envelope["sdk"] = {"name": text, "version": text}
    envelope["backend"]["description"] = envelope["tck"]["implementation"] = text
    envelope["knownDeviations"][0]["summary"] = text
    envelope["knownDeviations"][1]["issue"] = "data:text/html,pwn"
    envelope["provenance"] = {"runUrl": "file:///pwn", "commit": text, "attestation": text}
    pickle = report.case(FAILED).pickle
    pickle["name"] = pickle["steps"][0]["text"] = HOSTILE
    pickle["steps"][0]["argument"] = {"docString": {"content": HOSTILE}}
    pickle["steps"][1]["argument"] = {"dataTable": {"rows": [{"cells": [{"value": HOSTILE}]}]}}
    report.case("@object").pickle["tags"][0]["name"] = f"@{HOSTILE}"
    return report.save(folder / "hostile")


def _remote(folder):
    path = real_report().save(folder, "remote")
    path.write_text(path.read_text().replace("remote.ndjson", "https://example.org/remote.ndjson"))
    return path


_MAKERS = {
    "clean": lambda folder: real_report().save(folder, "clean"),
    "flawed": lambda folder: flawed_report().save(folder, "flawed"),
    "forged": _forged,
    "unchecked": lambda folder: real_report().save(folder, "unchecked", digest=False),
    "java": lambda folder: coarse_report(foreign_envelope("java", "1.18.0", "@large-integers")).save(folder, "java"),
    "remote": _remote,
    "broken": lambda folder: write(folder / "broken.json", '{"schemaVersion": "1", "provider": {'),
    "hostile": _hostile,
}
KINDS = tuple(_MAKERS)
_MAKERS |= {
    "lucky": lambda folder: _lucky_report().save(folder, "lucky"),
    "known": lambda folder: _lucky_report().fail(DEVIATING).save(folder, "known"),
    "flawed-too": lambda folder: real_report().fail(FAILED, "it has no name").save(folder, "flawed-too"),
    "unsteady": lambda folder: unsteady_report_path(),
    # The full suite.
    "full": lambda folder: _full_report().save(folder, "full"),
    "full-forged": lambda folder: _forged(folder, _full_report, "full-forged"),
    "in-memory": lambda folder: real_report_path(str(EXAMPLES / "in_memory.py"), "full"),
    "worse": lambda folder: Forgery.of(sample("in-memory")).fail("extended/keys").save(folder, "worse"),
}


@functools.cache
def sample(kind):
    return _MAKERS[kind](scratch() / "shown")


@functools.cache
def showing(*kinds):
    if len(set(kinds)) < len(kinds):  # Each is read once.
        return side_by_side([showing(kind).reports[0] for kind in kinds])
    return read_reports([sample(kind) for kind in kinds])
