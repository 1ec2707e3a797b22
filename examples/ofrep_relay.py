"""The OFREP provider on GO Feature Flag's relay proxy. It has no lifecycle, events, hooks or tracking."""

from openfeature.contrib.provider.ofrep import OFREPProvider
from relay_testbed.backend import KEYS_NOT_TESTED, Relay

from tck import Adoption, Capability, KnownDeviation

ofrep_relay = Adoption(
    name="ofrep-relay",
    backend=Relay(),
    provider=lambda endpoint: OFREPProvider(endpoint.url("ofrep")),
    parallel=True,
    # Not @disabled-flags: the relay gives such a flag the value null, which OFREP does not have.
    capabilities=Capability.declarable_except("@disabled-flags", "@events", "@lifecycle", "@hooks", "@tracking"),
    known_deviations=[
        KnownDeviation(
            "Keys are not escaped, so one can reach another flag",
            capability="@special-keys",
            scenarios=[
                "*/string-flag_query+*",
                "*/string-flag_fragment+*",
                "*/string_2Dflag+*",
                "*/wrong-flag_x+*",
                "*/other_.._wrong-flag+*",
            ],
            harm="wrong-value",
        ),
        KnownDeviation(
            "Its type check takes True for an integer, and so does the client of SDK 0.10",
            scenarios=["core/errors/*/boolean-flag,Integer,7"],
            harm="wrong-value",
        ),
        KnownDeviation(
            "10 is refused as a float, and the relay writes every whole float so: a flag of 0.0 is a mismatch",
            scenarios=[
                "extended/attributes/*/targeted-float,*",
                "extended/values/a-scalar-arrives-exactly/zero-float",
                "core/numbers/a-whole-number-converts/integer-flag,Float",
                "extended/failures/zero-and-a-large-integer-convert-too",
                "extended/repetition/a-number-converts-*",
            ],
            harm="fallback",
        ),
        KnownDeviation(
            "Called with no context, which the SDK's client never does, it omits the one that OFREP requires",
            scenarios=[
                "extended/calling/a-resolver-takes-its-arguments-*",
                "extended/targeting-keys/each-caller-gets-their-own-answer/directly",
                "extended/async/an-asynchronous-answer-is-the-synchronous-one/[!dm]*-flag",
                "extended/async/an-asynchronous-answer-is-the-synchronous-one/nested-object",
                "extended/failures/a-missing-flag-is-not-found-as-any-type",
            ],
            harm="fallback",
        ),
        KnownDeviation(
            "A datetime attribute fails the evaluation",
            capability="@context-attributes",
            scenarios=["extended/attributes/*/a_datetime*"],
            harm="fallback",
        ),
        KEYS_NOT_TESTED,
        KnownDeviation(
            "It has no shutdown, so its session's connection stays open",
            capability="@clean-shutdown",
            scenarios=["extended/shutdown/shutdown-is-prompt-*", "extended/shutdown/asynchronous-*"],
            harm="resource",
        ),
    ],
)
