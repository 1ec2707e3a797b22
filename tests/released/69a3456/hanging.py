"""A provider that hangs on one flag and fails on another. At 69a3456 a deviation without `harm=` excused the hang."""

import time

from tck import Adoption, KnownDeviation, Timeouts
from tck.reference import ReferenceProvider, Store

store = Store()


class Provider(ReferenceProvider):
    def resolve_string_details(self, flag_key, *arguments, **options):
        if flag_key == "wrong-flag":
            raise OSError("no route")
        time.sleep(3600)


hanging = Adoption(
    "hanging",
    store.backend(),
    lambda endpoint: Provider(store),
    known_deviations=[KnownDeviation("It hangs", scenarios=["*/string-flag,*"])],
    timeouts=Timeouts(call=2),
)
