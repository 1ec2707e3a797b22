"""`make ledger`: record the current core and full suites."""

from tck.suite.loading import OUR_SUITES, load_suite, record

record(*(load_suite(name).release for name in OUR_SUITES))
