"""`make mutate` and `make mutate-quick`.

The full run tries every defect on the suite, and records in mutation-pairs.json a few catches that cover every defect
and every scenario. The quick run tries only those, and each provider or scenario that has changed since.
"""

import argparse
import hashlib
import inspect
import json
import sys
from pathlib import Path

from tck.core.errors import Exit, SetupError
from tck.output.errors import print_error
from tck.output.printing import print_note, print_text
from tck.output.progress import ProgressDisplay
from tck.reference import freedoms
from tck.reference.defects import defects_in, our_defects
from tck.suite import ledger
from tck.suite.command import Scope, mutate
from tck.suite.jobs import REFERENCES
from tck.suite.render import mutation_document
from tck.worker.forking import forking_workers

TABLE = Path(__file__).with_name("mutation-pairs.json")


def digest(*texts):
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()[:12]


def current_digests():
    """Returns a digest of each provider's source, with its base classes, and of each scenario's steps and tags."""
    classes = REFERENCES | {one.name: one.provider for one in (*defects_in(freedoms), *our_defects())}
    ours = {base for cls in classes.values() for base in cls.__mro__ if base.__module__.startswith("tck.reference")}
    sources = {cls: inspect.getsource(cls) for cls in ours}
    return (
        {name: digest(*(sources.get(base, "") for base in cls.__mro__)) for name, cls in classes.items()},
        {scenario.id: digest(ledger.summary_of(scenario), scenario.level) for scenario in Scope().scenarios()},
    )


def quick_selection(table, providers, scenarios):
    """Returns the scenarios to run on each unchanged provider. A provider that is left out runs them all."""
    changed = [id for id, now in scenarios.items() if table["scenarios"].get(id) != now]
    # A defect needs a new catch if its recorded scenarios have all been edited or removed.
    kept = {name: [id for id in ids if id in scenarios and id not in changed] for name, ids in table["pairs"].items()}
    return {
        name: [*kept.get(name, ()), *changed]
        for name, now in providers.items()
        if table["providers"].get(name) == now and kept.get(name) != []
        # It is quick, and it shows a step that fails every provider and so seems to catch each defect.
        if name != "reference"
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("published", nargs="*", help="adoptions to try the unreleased scenarios on")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--record", action="store_true", help="also record what a quick run caught")
    options = parser.parse_args()
    providers, scenarios = current_digests()
    only = quick_selection(json.loads(TABLE.read_text()), providers, scenarios) if options.quick else None
    with forking_workers("tck.suite.jobs"), ProgressDisplay("providers") as progress:
        result = mutate(Scope(), [], options.published, with_ours=True, progress=progress, only=only)
    print_text(list(mutation_document(result, verbose=False, with_redundant=False)))
    if options.quick and result.exit_code is not Exit.HOLDS:
        print_note(f"Only the pairs in {TABLE.name} were tried. `make mutate` tries all, and updates that file.")
    elif (options.record or not options.quick) and result.exit_code is Exit.HOLDS:
        table = {"pairs": result.pairs, "providers": providers, "scenarios": scenarios}
        TABLE.write_text(json.dumps(table, indent=1, sort_keys=True) + "\n")
    return result.exit_code


if __name__ == "__main__":
    try:
        sys.exit(main())
    except SetupError as error:
        print_error(error)
        sys.exit(Exit.UNUSABLE)
