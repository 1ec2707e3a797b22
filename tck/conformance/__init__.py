"""`tck run`: the suite on behave, each scenario's state, and the verdict on a run."""
