"""The suite must not demand more than the spec and the declaration do."""

import pytest

from support import write
from support.adoptions import adoption, failures, outcomes, run_one

CACHING = """
import copy
class Provider(ReferenceProvider):
    cache = {}
    def on_flags(self, flags):
        self.cache = {}
        super().on_flags(flags)
    def resolve(self, type, key, default, context):
        cache_key = repr((type, key, default, self.attributes(context)))
        if cache_key in self.cache:
            return replace(copy.deepcopy(self.cache[cache_key]), reason="CACHED")
        details = super().resolve(type, key, default, context)
        self.cache[cache_key] = copy.deepcopy(details)
        return details
"""
POLLING = """
class Provider(ReferenceProvider):
    poller = None
    def initialize(self, context):
        self.stop = threading.Event()
        try:
            self.on_flags(store.flags) if store.is_up else self.fail_to_start()
        finally:
            self.poller = threading.Thread(target=self.poll, daemon=True)
            self.poller.start()
    def poll(self):
        while not self.stop.wait(0.02):
            self.on_flags(store.flags) if store.is_up else self.on_outage()
    def shutdown(self):
        if self.poller:
            self.stop.set()
            self.poller.join()
        super().shutdown()
"""
REMOTE = """
from openfeature.exception import GeneralError, OpenFeatureError
from openfeature.flag_evaluation import FlagResolutionDetails
class Provider(ReferenceProvider):
    def resolve(self, type, key, default, context):
        try:
            if not store.is_up:
                raise GeneralError("unreachable")
            details = super().resolve(type, key, default, context)
            return replace(details, flag_metadata={**details.flag_metadata, "asked_at": time.time()})
        except OpenFeatureError as error:
            return FlagResolutionDetails(default, error.error_code, reason="ERROR")
"""
HOOKED = """
from openfeature.hook import Hook
class Enrich(Hook):
    def before(self, hook_context, hints):
        hook_context.hook_data["began"] = time.time()
        return EvaluationContext(attributes={"sdk": "python"})
    def finally_after(self, hook_context, details, hints):
        hook_context.hook_data["began"]
class Provider(ReferenceProvider):
    def get_provider_hooks(self):
        return [Enrich()]
"""
BARE = """
from openfeature.exception import FlagNotFoundError, TypeMismatchError
from openfeature.flag_evaluation import FlagResolutionDetails
from openfeature.provider import AbstractProvider, Metadata
from tck import Adoption
from tck.backends import InProcess

def resolver(kind):
    def resolve(self, flag_key, default_value, evaluation_context=None):
        if flag_key not in self.values:
            raise FlagNotFoundError()
        if type(self.values[flag_key]) is not kind:
            raise TypeMismatchError()
        return FlagResolutionDetails(self.values[flag_key])
    return resolve

class Bare(AbstractProvider):
    def __init__(self, flags):
        self.values = {key: flag.value for key, flag in flags.items()}
    def get_metadata(self):
        return Metadata("bare")
    resolve_boolean_details, resolve_string_details = resolver(bool), resolver(str)
    resolve_integer_details, resolve_float_details = resolver(int), resolver(float)
    resolve_object_details = resolver(dict)

bare = Adoption("bare", InProcess(), lambda endpoint: Bare(endpoint.flags), capabilities=set())
"""


def test_the_reference_passes_everything_that_needs_no_network():
    run = run_one("tck.reference:in_process")
    assert (run.exit_code, failures(run)) == (0, {})
    networked = {"@backend-faults", "@reply-fields", "@malformed-flags", "@context-delivery", "@tracking-delivery"}
    missing = {tag for result in run.report.results for tag in result.missing}
    assert missing == networked | {"@client-side", "@overlapping-changes", "@streaming", "@retries"}


@pytest.mark.parametrize("code", [CACHING, POLLING, REMOTE, HOOKED], ids=["caching", "polling", "remote", "hooked"])
def test_a_correct_provider_of_another_design_passes_it_all(tmp_path, code):
    run = run_one(adoption(tmp_path, code))
    assert (run.exit_code, failures(run)) == (0, {})


def test_a_provider_with_nothing_optional_passes_the_mandatory_scenarios(tmp_path):
    run = run_one(write(tmp_path / "bare.py", BARE))
    assert (run.exit_code, set(outcomes(run).values())) == (0, {"passed", "declined", "inexpressible"})


def test_a_base_context_lets_a_provider_that_needs_one_pass_and_is_left_out_where_a_scenario_means_that(tmp_path):
    code = "from tck.reference.freedoms import NeedsATargetingKey as Provider"
    run = run_one(adoption(tmp_path, code, context='EvaluationContext("anonymous")'))
    assert failures(run) == {}
    marked = {
        result.id
        for result in run.report.results
        if any(getattr(seen, "error_code", None) == "TARGETING_KEY_MISSING" for seen in result.observations)
    }
    assert "core/targeting/no-context-is-a-miss" in marked
    assert "core/targeting/the-matching-key-is-a-hit" not in marked


def test_the_backends_own_threads_are_not_the_providers_leaks(tmp_path):
    stop = "lambda: (store.stop(), threading.Thread(target=time.sleep, args=(999,), daemon=True).start())"
    target = adoption(tmp_path, backend=f"InProcess(store.seed, {stop}, store.start)")
    assert run_one(target, partial=True, tags="@clean-shutdown and @recovery").exit_code == 0
