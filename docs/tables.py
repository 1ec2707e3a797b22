"""Writes the manual's tables of capabilities, and its counts of scenarios and defects. `make suite` runs it."""

import re
from pathlib import Path

from tck.core.capabilities import CLIENT_ONLY, DECLARABLE
from tck.reference.defects import our_defects
from tck.suite.loading import load_suite

ROOT = Path(__file__).parents[1]
_TABLE = re.compile(r"^\| Tag \| The provider… .*\n(?:\|.*\n)+", re.MULTILINE)


def _table(tags: list[str]) -> str:
    rows = ["| Tag | The provider… | It builds on | The backend must |", "|---|---|---|---|"]
    for tag in tags:
        it = DECLARABLE[tag]
        cells = f"`{tag}`", it.meaning, f"`{it.requires}`" if it.requires else "", it.need.value if it.need else ""
        rows.append("|" + "".join(f" {cell} |" if cell else " |" for cell in cells))
    return "\n".join(rows) + "\n"


def pages() -> dict[Path, str]:
    """Returns each page as it should be."""
    core, full = load_suite("core"), load_suite("full")
    tables = iter(_table([tag for tag in DECLARABLE if (tag in core.tags) == is_core]) for is_core in (True, False))
    client_side = sum(not CLIENT_ONLY.keys().isdisjoint(scenario.tags) for scenario in full.scenarios)
    edits = {
        "docs/verdicts.md": {_TABLE: lambda _: next(tables)},
        "docs/figures.md": {
            r"\d+ in the core, \d+ in the full suite, \d+": (
                f"{len(core.scenarios)} in the core, {len(full.scenarios)} in the full suite, {client_side}"
            ),
            r"(?<=\| Defective providers \| )\d+": str(len(our_defects())),
        },
    }
    texts = {}
    for name, replacements in edits.items():
        text = (ROOT / name).read_text(encoding="utf-8")
        for pattern, replacement in replacements.items():
            text, count = re.subn(pattern, replacement, text)
            assert count, f"{name} has no {pattern}"
        texts[ROOT / name] = text
    return texts


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
