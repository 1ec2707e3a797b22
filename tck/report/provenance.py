"""Where a run happened, from the variables that CI systems set."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import UTC, datetime

from tck.core.adoption import URI_PATTERN
from tck.core.redaction import Redactor

# The run's URL as a template, and the variable that holds the commit.
_SYSTEMS = (
    ("{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_ID}", "GITHUB_SHA"),
    ("{CI_JOB_URL}", "CI_COMMIT_SHA"),
    ("{CI_PIPELINE_URL}", "CI_COMMIT_SHA"),
    ("{CIRCLE_BUILD_URL}", "CIRCLE_SHA1"),
    ("{BUILDKITE_BUILD_URL}", "BUILDKITE_COMMIT"),
    ("{TRAVIS_BUILD_WEB_URL}", "TRAVIS_COMMIT"),
    ("{BUILD_URL}", "GIT_COMMIT"),
)


def provenance(environment: Mapping[str, str], now: datetime) -> dict[str, str | None] | None:
    variables = {name: value for name, value in environment.items() if value}
    for template, commit in _SYSTEMS:
        try:
            url: str | None = template.format_map(variables)
        except KeyError:
            if commit != "GITHUB_SHA" or commit not in variables:
                continue
            url = None
        is_public = url is not None and URI_PATTERN.fullmatch(url) and Redactor().text(url) == url
        return {
            "runUrl": url if is_public else None,
            "commit": variables.get(commit),
            "timestamp": now.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        }
    return None
