"""The reference adoptions, which pass every scenario that they declare: `tck run tck.reference`."""

from tck.backends.process import Embedded
from tck.core.adoption import Adoption
from tck.core.capabilities import OPT_IN, Capability
from tck.core.version import VERSION
from tck.reference.networked import NetworkedProvider
from tck.reference.provider import ReferenceProvider, Store
from tck.worker.scale import timeout_scale

_store = Store()

in_process = Adoption(
    name="reference",
    backend=_store.backend(),
    provider=lambda endpoint: ReferenceProvider(_store),
    capabilities=Capability.declarable() | {Capability.DATE_RULES, Capability.JSON_LOGIC},
    version=VERSION,
)

# Adoptions run in the order in which their variables were created. The import of `networked` created this one first.
del globals()["networked"]
networked = Adoption(
    name="reference-networked",
    backend=Embedded(),
    provider=lambda endpoint: NetworkedProvider(endpoint.url("ofrep"), timeout=2 * timeout_scale()),
    capabilities=Capability.declarable() | OPT_IN.keys() - {Capability.STREAMING},
    version=VERSION,
)
