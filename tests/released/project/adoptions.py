"""The providers behind the stored files. `tested` has a failure, a skip and a scenario that is not tested."""

from dataclasses import replace

from tck import Adoption, Capability, KnownDeviation
from tck.backends import InProcess
from tck.reference import ReferenceProvider, Store

store = Store()


class Provider(ReferenceProvider):
    def resolve_float_details(self, flag_key, default_value, evaluation_context=None):
        details = super().resolve_float_details(flag_key, default_value, evaluation_context)
        return replace(details, value=details.value * 2) if flag_key in ("float-flag", "rate") else details


sound = Adoption("sound", store.backend(), lambda endpoint: ReferenceProvider(store))
tested = Adoption(
    "tested",
    InProcess(store.seed, store.stop, store.start, missing_flags={"wrong-flag": "it is not served"}),
    lambda endpoint: Provider(store),
    capabilities=Capability.declarable_except("@object"),
    known_deviations=[KnownDeviation("It doubles floats", scenarios=["core/evaluation/a-flag-*/float-flag,*"])],
    version="1.0.0",
)
