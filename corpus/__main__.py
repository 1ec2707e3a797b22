"""python -m corpus: measures what the suite catches of real providers' bugs."""

import argparse
import sys

from corpus.measuring import check_bases, measure
from corpus.pairs import read_pairs, replay
from corpus.parts import PARTS


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m corpus", description=__doc__)
    parser.add_argument("part", choices=[*PARTS, "pairs"])
    parser.add_argument("names", nargs="*", metavar="NAME", help="only these re-enactments or pairs")
    parser.add_argument("--explore", action="store_true", help="use `tck explore` in place of the suite")
    parser.add_argument("--bases", action="store_true", help="check that the correct providers pass")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="runs side by side")
    parser.add_argument(
        "-v", "--verbose", action="store_true", help="name held-out re-enactments, and show the pairs' failures"
    )
    given = parser.parse_intermixed_args()
    if given.jobs < 1:
        parser.error("--jobs must be at least 1")
    known = [pair.name for pair in read_pairs()] if given.part == "pairs" else PARTS[given.part].languages
    if unknown := [name for name in given.names if name not in known]:
        parser.error(f"{given.part} has nothing named {', '.join(unknown)}")
    if given.part == "pairs":
        if given.explore or given.bases:
            parser.error("--explore and --bases do not apply to pairs")
        sys.exit(0 if replay(given.names, jobs=given.jobs, verbose=given.verbose) else 2)
    part = PARTS[given.part]
    if given.bases:
        sys.exit(not check_bases(part, given.jobs))
    verbose = given.verbose or part.name == "working"
    names = given.names or list(part.languages)
    sys.exit(0 if measure(part, names, explore=given.explore, jobs=given.jobs, verbose=verbose) else 2)


if __name__ == "__main__":
    main()
