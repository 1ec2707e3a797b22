"""LaunchDarkly's provider, offline: its flags come from the SDK's TestData, and nothing is sent anywhere."""

from ld_openfeature import LaunchDarklyProvider
from ldclient import Config
from ldclient.integrations.test_data import TestData
from openfeature.evaluation_context import EvaluationContext

from tck import Adoption
from tck.backends import InProcess

# With TestData and no events the SDK opens no connection. If it ever did, it would stay on this machine.
NOWHERE = "http://127.0.0.1:9"


def add(data, flag):
    names = list(flag.variants)
    builder = data.flag(flag.key).variations(*flag.variants.values()).on(flag.enabled)
    # With no off variation, a flag that is off gives the code default.
    builder.off_variation(None).fallthrough_variation(names.index(flag.default_variant))
    for rule in flag.rules:
        if rule.operator == "after":
            # TestData's builder makes only equalities, so the clause is given LaunchDarkly's operator afterwards.
            builder.if_match(rule.attribute, rule.value).then_return(names.index(rule.variant))
            builder._rules[-1]._clauses[0]["op"] = "after"
        elif rule.attribute == "targetingKey":
            builder.variation_for_user(rule.value, names.index(rule.variant))
        else:
            builder.if_match(rule.attribute, rule.value).then_return(names.index(rule.variant))
    data.update(builder)


def provider(endpoint):
    data = TestData.data_source()
    for flag in endpoint.flags.values():
        add(data, flag)
    # TestData raises if one of its sources is stopped twice. The SDK's real sources do not, and nothing here needs it.
    data._closed_instance = lambda source: None
    return LaunchDarklyProvider(
        Config(
            "offline",
            update_processor_class=data,
            send_events=False,
            diagnostic_opt_out=True,
            base_uri=NOWHERE,
            events_uri=NOWHERE,
            stream_uri=NOWHERE,
        )
    )


launchdarkly = Adoption(
    name="launchdarkly",
    backend=InProcess(description="the LaunchDarkly SDK's TestData"),
    provider=provider,
    # It needs a targeting key, as a provider may.
    context=EvaluationContext("provider-tck"),
    declaration="declarations/launchdarkly.toml",
)
