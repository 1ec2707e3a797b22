"""Derives the site's addresses from a package, a configuration and a version. No other report affects them."""

from __future__ import annotations

import re

from packageurl import PackageURL

from tck.report.envelope import Envelope
from tck.suite.scenarios import digest

PROVIDERS = "providers"
_MAX_SEGMENT = 60  # Several of them still fit in a Windows path.
# In lower case, since some file systems ignore it.
_PLAIN = re.compile(r"[a-z0-9]+(?:[.-][a-z0-9]+)*")
# The names of a provider's own files, and of devices on Windows.
_TAKEN = re.compile(r"(?:index|badge|con|prn|aux|nul|com\d|lpt\d)(?:\..*)?")


def segment(name: str) -> str:
    """Returns a file name for a stranger's text. One that had to be changed ends in a digest, so that it is unique."""
    if len(name) <= _MAX_SEGMENT and _PLAIN.fullmatch(name) and not _TAKEN.fullmatch(name):
        return name
    words = "-".join(re.findall("[a-z0-9]+", name[:_MAX_SEGMENT].lower()))
    return f"{words}_{digest(name, 12)}" if words else f"x_{digest(name, 12)}"


def package_name(package: PackageURL) -> str:
    return "/".join(filter(None, (package.namespace, package.name)))


def provider_folder(package: PackageURL | None, envelope: Envelope) -> str:
    """Returns the folder of one configuration of a package. Without a package, the provider's own name stands in."""
    provider = envelope.provider
    kind, name = (
        (package.type, package_name(package)) if package else (f"unpackaged-{provider.language}", provider.name)
    )
    return "/".join([PROVIDERS, *map(segment, (kind, name, provider.configuration or "default"))])
