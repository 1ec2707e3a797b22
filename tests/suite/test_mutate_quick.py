"""What `make mutate-quick` chooses to run."""

import pytest
from mutate import quick_selection

TABLE = {
    "pairs": {"defect": ["a"], "other": ["b"]},
    "providers": {"reference": "1", "freedom": "1", "defect": "1", "other": "1"},
    "scenarios": {"a": "1", "b": "1"},
}


@pytest.mark.parametrize(
    ("providers", "scenarios", "limited"),
    [
        ({}, {}, {"freedom": [], "defect": ["a"], "other": ["b"]}),
        ({"defect": "2", "freedom": "2", "new": "1"}, {}, {"other": ["b"]}),
        ({}, {"c": "1"}, {"freedom": ["c"], "defect": ["a", "c"], "other": ["b", "c"]}),
        ({}, {"a": "2"}, {"freedom": ["a"], "other": ["b", "a"]}),
    ],
    ids=["unchanged", "changed providers", "new scenario", "changed scenario"],
)
def test_only_what_is_unchanged_is_limited_to_the_table(providers, scenarios, limited):
    assert quick_selection(TABLE, TABLE["providers"] | providers, TABLE["scenarios"] | scenarios) == limited
