"""A factory and a backend for the provider that the file $CHOSEN_PROVIDER names, so that one driver serves all."""

import functools
import os
import pkgutil
from pathlib import Path

from tck.reference.provider import ReferenceProvider, Store


@functools.cache
def provider_and_store(name):
    return pkgutil.resolve_name(name), Store()


def _chosen():
    return provider_and_store(Path(os.environ["CHOSEN_PROVIDER"]).read_text())


def seed(flags):
    _chosen()[1].seed(flags)


def stop():
    _chosen()[1].stop()


def start():
    _chosen()[1].start()


def factory(endpoint):
    provider, store = _chosen()
    return provider(store) if issubclass(provider, ReferenceProvider) else provider(endpoint.url("ofrep"), 1)
