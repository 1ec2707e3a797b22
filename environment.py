"""behave's hooks. `behave` runs the suite on the reference provider, and `behave -D target=FILE` on any adoption."""

from tck.conformance.behave_parser import allow_descriptions_of_examples
from tck.conformance.hooks import after_scenario, after_step, before_all, before_scenario

# behave loads this file before it parses the features, and calls the hooks only afterwards.
allow_descriptions_of_examples()

__all__ = ["after_scenario", "after_step", "before_all", "before_scenario"]
