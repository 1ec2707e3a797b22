"""A target that passes all that it declares: `tck run tck.reference`."""

from tck.model.adoption import Adoption
from tck.model.version import VERSION
from tck.reference.provider import ReferenceProvider
from tck.reference.store import Store

_store = Store()

in_process = Adoption(
    name="reference",
    backend=_store.backend(),
    provider=lambda endpoint: ReferenceProvider(_store),
    version=VERSION,
)
