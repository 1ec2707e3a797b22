"""What may stand as a provider factory, and whose fault it is when one fails."""

import pytest
from openfeature.provider.no_op_provider import NoOpProvider
from openfeature.version import __version__ as sdk_version

from tck import Endpoint
from tck.core.errors import AdoptionError
from tck.providers.python.factory import checked_factory, make_provider, package_of

ENDPOINT = object()


class TakesTheEndpoint(NoOpProvider):
    def __init__(self, given: Endpoint):
        self.given = given


class TakesAnOptionalUrl(NoOpProvider):
    def __init__(self, given="http://localhost"):
        self.given = given


class NeedsAKey(NoOpProvider):
    __module__ = NoOpProvider.__module__  # As if it were published.

    def __init__(self, key):
        self.key = key


class FailsToBuild(NoOpProvider):
    def __init__(self):
        raise OSError("its own")


async def asynchronous(endpoint):
    return NoOpProvider()


def made(factory):
    return make_provider(checked_factory("provider", factory), ENDPOINT)


@pytest.mark.parametrize(
    ("factory", "given"),
    [
        (TakesTheEndpoint, ENDPOINT),
        (lambda endpoint: TakesTheEndpoint(endpoint), ENDPOINT),
        (TakesAnOptionalUrl, "http://localhost"),
        (lambda: TakesAnOptionalUrl(), "http://localhost"),
    ],
)
def test_only_what_asks_for_the_endpoint_is_given_it(factory, given):
    assert made(factory).given == given


@pytest.mark.parametrize(
    ("factory", "said"),
    [
        (NoOpProvider(), "was given a provider"),
        ("flagd", "was given a str"),
        (asynchronous, "not an async one"),
        (NeedsAKey, "the class NeedsAKey, which takes no endpoint"),
        (lambda host, port: None, "must take one argument"),
        (lambda endpoint: None, "returned NoneType, not a provider"),
        (lambda endpoint: NoOpProvider, "returned the class NoOpProvider"),
        (lambda endpoint: 1 / 0, "(?s)The provider factory failed.*ZeroDivisionError"),
    ],
)
def test_a_mistake_in_the_factory_is_the_adoptions(factory, said):
    with pytest.raises(AdoptionError, match=said):
        made(factory)


def test_an_exception_in_the_constructor_is_the_providers():
    with pytest.raises(OSError, match="its own"):
        made(FailsToBuild)


def test_the_version_is_that_of_the_distribution_that_holds_the_class():
    assert (package_of(NoOpProvider).version, package_of(FailsToBuild).version) == (sdk_version, None)
    assert package_of(NoOpProvider).purl == f"pkg:pypi/openfeature-sdk@{sdk_version}"
