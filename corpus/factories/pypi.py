"""Builds the released Python providers. It runs in each release's own environment, which has only one of them."""

import importlib
import os


def factory(endpoint):
    mode = os.environ["MODE"]
    if mode == "ofrep":
        ofrep = importlib.import_module("openfeature.contrib.provider.ofrep")
        return ofrep.OFREPProvider(endpoint.url("ofrep"), timeout=2)
    flagd = importlib.import_module("openfeature.contrib.provider.flagd")
    config = importlib.import_module("openfeature.contrib.provider.flagd.config")
    return flagd.FlagdProvider(
        resolver_type=config.ResolverType(mode),
        host=endpoint.host,
        port=endpoint.port("flagd-rpc" if mode == "rpc" else "flagd-sync"),
        deadline_ms=2000,
        retry_backoff_ms=100,
        retry_backoff_max_ms=200,
        retry_grace_period=30,
    )
