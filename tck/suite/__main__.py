"""`make suite RELEASE=NAME`: release the core and full suites as they are in this checkout."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import replace

from tck.core.errors import Exit, SetupError
from tck.output.document import counted
from tck.output.errors import print_error
from tck.output.printing import write_result
from tck.suite import ledger
from tck.suite.command import Scope, check_suite, examples_of
from tck.suite.loading import OUR_SUITES, Suite, load_suite

_USAGE = "A name starts with a digit, and has only letters, digits, dots and hyphens: make suite RELEASE=1.2.0"


def release(name: str) -> list[str]:
    """Records the changed suites in the ledger, and returns the lines to print. An unchanged suite keeps its name."""
    if not ledger.is_release_name(name):
        raise SetupError(f"{name!r} is not a valid name for a release." if name else "A release needs a name.", _USAGE)
    suites = [load_suite(suite) for suite in OUR_SUITES]
    problems = {
        f"{found.file}:{found.line}: {found.code}: {found.message}": None
        for suite in OUR_SUITES
        for found in check_suite(Scope(suite)).diagnostics
        if not found.is_warning
    }
    if problems:
        raise SetupError("Nothing was released, since `tck suite check` refuses the suite.", None, "\n".join(problems))
    new = [replace(suite.release, name=name, is_draft=False) for suite in suites if suite.release.is_draft]
    full = load_suite("full")
    if not new:
        if full.release.name == name:
            return [f"{full.release.label} is in the ledger already."]
        raise SetupError(f"There is nothing to release: the suite is still {full.release.label}.")
    for taken in (known for known in ledger.releases() if known.name == name and known.suite in OUR_SUITES):
        raise SetupError(f"{taken.label} is {taken.revisions[0]}, and a release never changes.", "Give a new name.")
    before = ledger.released()
    ledger.record(new, _with_all_of(full, before))
    added = sum(scenario.id not in before.scenarios for scenario in full.scenarios)
    return [
        *(f"Released {one.label} as {one.revisions[0]}." for one in new),
        *(f"{suite.release.label} has not changed." for suite in suites if not suite.release.is_draft),
        f"{counted(len(full.scenarios), 'scenario')}, of which {added:,} new. Commit {ledger.LEDGER}.",
    ]


def _with_all_of(full: Suite, before: ledger.Released) -> ledger.Released:
    scenarios = {**before.scenarios, **{scenario.id: ledger.summary_of(scenario) for scenario in full.scenarios}}
    for id, successor in ledger.retired().items():
        # Record any tag that its successor has gained, so that later checks still accept the retirement.
        tags = before.tags(id).union(*(scenario.tags for scenario in full.scenarios if scenario.id == successor))
        scenarios[id] = " ".join([before.fingerprint(id), *sorted(tags)])
    return ledger.Released(
        dict(sorted(scenarios.items())),
        sorted({*before.flags, *full.flags, *full.extra_flags}),
        sorted({*before.steps, *examples_of(Scope().definitions()).values()}),
    )


def main(arguments: Sequence[str]) -> Exit:
    try:
        write_result("".join(f"{line}\n" for line in release(" ".join(arguments))))
    except SetupError as error:
        print_error(error)
        return Exit.UNUSABLE
    return Exit.HOLDS


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
