"""Runs in the other environment, with whichever release of the provider is installed there."""

from openfeature.contrib.provider.ofrep import OFREPProvider


def provider(endpoint):
    return OFREPProvider(endpoint.url("ofrep"), timeout=2)
