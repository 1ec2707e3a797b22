"""Checks that the suites, slices and scenarios that a policy names exist, so that a typo blames no provider."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from tck.core.errors import SetupError, suggest
from tck.core.values import show
from tck.suite.ledger import OFFICIAL, Release, released, releases, retired
from tck.suite.loading import OUR_SUITES, load_suite
from tck.suite.scenarios import Scenario, is_named_by
from tck.suite.slices import Traits, refuse_empty_slice
from tck.verification.acceptance import names_suite
from tck.verification.claims import KnownSuite
from tck.verification.policy import Policy

_BEFORE_A_WILDCARD = re.compile(r"[^*?[]*")


def refuse_unknown_names(policy: Policy, path: Path, given: Sequence[KnownSuite]) -> None:
    """Raises SetupError for a name that no known suite has. `given` are the suites of `--suite`."""
    for name in policy.suites:
        if not any(names_suite(name, release) for release in _releases(given)):
            names = {word for release in _releases(given) for word in (release.suite, release.label)}
            hint = "Name full, core, official, or a revision that `tck verify` prints. A folder needs its --suite."
            raise SetupError(f"{path}: suites: {show(name, 40)} is no known suite.{suggest(name, names)}", hint)
    among = "the suites that the policy accepts" if policy.suites else "a known suite"
    for rule in policy.rules:
        for slice in rule.slices:
            refuse_empty_slice(slice, _accepted_traits(policy, given), f"{path}: rule #{rule.number}", among)
    for waiver in policy.waivers:
        for pattern in waiver.scenarios:
            if not any(is_named_by(id, pattern) for id in _ids(given)) and not _may_be_official(pattern, given):
                raise SetupError(
                    f"{path}: waiver #{waiver.number}: {show(pattern, 200)} names no scenario of a known suite."
                    + suggest(pattern, _ids(given), closeness=0.8),
                    "`tck suite list` shows the ids. A folder needs its --suite.",
                )


def _releases(given: Sequence[KnownSuite]) -> Iterable[Release]:
    installed = (load_suite(name).release for name in OUR_SUITES)
    return itertools.chain(releases(), (suite.release for suite in given), installed)


def _scenarios_in(suite: KnownSuite) -> Iterator[Scenario]:
    return (scenario for file in suite.compiled.values() for scenario in file)


def _accepted_traits(policy: Policy, given: Sequence[KnownSuite]) -> Iterator[Traits]:
    """Yields the traits of the scenarios in the suites that the policy accepts.

    The ledger has only a release's file names. So the installed suite stands in for our earlier releases, and the
    core, which asks the same questions, for the official one.
    """

    def is_accepted(release: Release) -> bool:
        return not policy.suites or any(names_suite(name, release) for name in policy.suites)

    for suite in given:
        yield from map(Traits.of, _scenarios_in(suite) if is_accepted(suite.release) else ())
    for name in OUR_SUITES:
        if any(release.suite == name and is_accepted(release) for release in _releases(given)):
            yield from map(Traits.of, load_suite(name).scenarios)
    for release in filter(is_accepted, releases()):
        yield from (Traits(uri.removesuffix(".feature"), "", (), (), ()) for uri in release.files)
        if release.suite == OFFICIAL:
            yield from (Traits.of(s)._replace(feature="", title="", spec=()) for s in load_suite("core").scenarios)


def _ids(given: Sequence[KnownSuite]) -> Iterator[str]:
    yield from itertools.chain(released().scenarios, retired())
    for suite in given:
        yield from (id for scenario in _scenarios_in(suite) for id in (scenario.id, scenario.alias) if id)
    yield from (scenario.id for scenario in load_suite("full").scenarios)


def _may_be_official(pattern: str, given: Sequence[KnownSuite]) -> bool:
    """Whether the pattern may name a scenario in an official file. Their ids are known only from `--suite`."""
    literal = _BEFORE_A_WILDCARD.findall(pattern)[0]
    at_hand = [suite.release for suite in given]
    unread = (release for release in releases() if release.suite == OFFICIAL and release not in at_hand)
    files = [uri.removesuffix(".feature") + "/" for release in unread for uri in release.files]
    start = literal if literal != pattern else pattern.rstrip("/") + "/"
    return any(start.startswith(file) or file.startswith(start) for file in files)
