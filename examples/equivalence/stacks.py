"""Stacks to hold against each other. Each has an embedded server, which is seeded with the fixtures' flags."""

from openfeature.contrib.provider.flagd import FlagdProvider
from openfeature.contrib.provider.flagd.config import ResolverType
from openfeature.contrib.provider.ofrep import OFREPProvider

from tck import Adoption, Driver
from tck.backends import Embedded


def flagd(resolver, port):
    return lambda endpoint: FlagdProvider(
        resolver_type=resolver, host=endpoint.host, port=endpoint.port(port), deadline_ms=5000
    )


python_ofrep = Adoption("python-ofrep", Embedded(), lambda endpoint: OFREPProvider(endpoint.url("ofrep")))
javascript_ofrep = Adoption("javascript-ofrep", Embedded(), Driver.node("../javascript/ofrep.mjs"))
# `make setup` installs the earlier release in an environment of its own.
earlier_ofrep = Adoption(
    "earlier-ofrep", Embedded(), Driver.python("../../.venvs/ofrep-0.2.0/bin/python", "ofrep_factory.py:provider")
)

flagd_rpc = Adoption("flagd-rpc", Embedded(), flagd(ResolverType.RPC, "flagd-rpc"))
flagd_in_process = Adoption("flagd-in-process", Embedded(), flagd(ResolverType.IN_PROCESS, "flagd-sync"))
