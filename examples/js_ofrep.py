"""@openfeature/ofrep-provider, on the embedded server. It has no lifecycle, events, hooks or tracking."""

from tck import Adoption, Capability, Driver, KnownDeviation, Timeouts
from tck.backends import Embedded

js_ofrep = Adoption(
    name="js-ofrep",
    backend=Embedded(),
    provider=Driver.node("javascript/ofrep.mjs"),
    timeouts=Timeouts(event=2, call=3, quiet=0.05),
    capabilities=Capability.declarable_except("@lifecycle", "@events", "@hooks", "@tracking") | {"@context-delivery"},
    known_deviations=[
        KnownDeviation(
            "Keys are not escaped, so one can reach another flag",
            capability="@special-keys",
            scenarios=[
                "*/string-flag_child+*",
                "extended/keys/*/string-flag_query+*",
                "*/string-flag_fragment+*",
                "*/100+*",
                "*/string_2Dflag+*",
                "*/wrong-flag_x+*",
                "*/other_.._wrong-flag+*",
            ],
            harm="wrong-value",
        ),
        KnownDeviation(
            "A request has no time limit of its own",
            scenarios=["extended/faults/a-reply-that-is-no-use-*/nothing_at_all"],
            harm="crash",
        ),
        KnownDeviation(
            "A reply without a value, as for a disabled flag, is taken for a malformed one",
            scenarios=[
                "*/disabled-*",
                "extended/attributes/a-rule-does-not-switch-a-disabled-flag-on",
                "extended/faults/a-reply-without-a-value-means-the-code-default",
                "extended/updates/a-flag-can-be-switched-off-and-on",
            ],
            harm="signal",
        ),
        KnownDeviation(
            "An error page or a broken body is thrown as an error without a code, which the client makes GENERAL",
            scenarios=["extended/faults/an-error-page-*", "extended/faults/a-reply-that-is-no-use-*/a_broken_body"],
            harm="signal",
        ),
    ],
)
