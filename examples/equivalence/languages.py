"""flagd's in-process provider in four languages. Each evaluates the same flag file with an engine of its own."""

from openfeature.contrib.provider.flagd import FlagdProvider
from openfeature.contrib.provider.flagd.config import ResolverType

from tck import Adoption, Driver
from tck.backends import Embedded

IN_PROCESS = {"RESOLVER": "in-process"}


def in_python(endpoint):
    port = endpoint.port("flagd-sync")
    return FlagdProvider(resolver_type=ResolverType.IN_PROCESS, host=endpoint.host, port=port, deadline_ms=5000)


python = Adoption("python", Embedded(), in_python)
javascript = Adoption("javascript", Embedded(), Driver.node("../javascript/flagd.mjs", env=IN_PROCESS))
go = Adoption("go", Embedded(), Driver.go("../go/flagd", env=IN_PROCESS))
java = Adoption("java", Embedded(), Driver.java("../java", "examples.Flagd", env=IN_PROCESS))
