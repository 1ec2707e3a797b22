"""behave's hooks. `behave` runs the suite on the reference provider, and `behave -D target=FILE` on any adoption."""

from tck.conformance.hooks import after_scenario, after_step, before_all, before_scenario

__all__ = ["after_scenario", "after_step", "before_all", "before_scenario"]
