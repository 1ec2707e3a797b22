"""Calls a control API. Credentials appear only in the requests."""

from __future__ import annotations

import base64
import contextlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from tck.backends.network import address_key, is_loopback
from tck.core.errors import AdoptionError

_MAX_REPLY_BYTES = 64 * 1024  # Limits the memory that a wrong URL can cost.
_MIN_SECRET_LENGTH = 4  # Redacting a header value such as "1" would mangle every message.
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"([!-~]([ -~]*[!-~])?)?")


class NoAnswer(Exception):
    """The control API did not respond. The text is a phrase such as "did not answer GET /healthz within 5 s"."""


@dataclass(frozen=True)
class ControlReply:
    status: int
    text: str

    def member(self, name: str) -> Any:
        """A member of the JSON object in the body, or None."""
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(body := json.loads(self.text), dict):
                return body.get(name)
        return None


class ControlClient:
    """Calls one control API. `url` has no credentials, for messages. `secrets` must be redacted from responses."""

    def __init__(self, url: str, headers: Mapping[str, str] | None = None) -> None:
        try:
            parts = urlsplit(url.strip())
            port = parts.port or {"http": 80, "https": 443}[parts.scheme]
            # A later "@" means that the password holds a bare "/", "?" or "#", and would be taken for the address.
            if parts.scheme not in ("http", "https") or not parts.hostname or "@" in "".join(parts[2:]):
                raise ValueError
        except (AttributeError, KeyError, TypeError, ValueError):
            hint = "It looks like http://localhost:8080. Percent-encode any @, /, ? or # in its credentials."
            raise AdoptionError("The control URL is not an http or https URL.", hint) from None
        self.host, self.port = parts.hostname, port
        self.url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
        self.key = address_key(self.host, port) + parts.path.rstrip("/")
        self._query = parts.query
        self._headers = _checked_headers(headers or {})
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        if user or password:
            token = base64.b64encode(f"{user}:{password}".encode()).decode()
            self._headers.setdefault("authorization", f"Basic {token}")
        words = [word for value in self._headers.values() for word in (value, value.rpartition(" ")[2])]
        words += [user, parts.password or "", *(value for _, value in parse_qsl(parts.query))]
        # A testbed may repeat any of these in its replies or its log.
        self.secrets = (password or user, *(word for word in words if len(word) >= _MIN_SECRET_LENGTH))
        self._client: Any = None

    def call(self, method: str, path: str, seconds: float, body: Any = None, /, **query: object) -> ControlReply:
        import httpx  # noqa: PLC0415 (a provider's own Python has no httpx)

        url = "?".join(filter(None, [self.url + path, "&".join(filter(None, [self._query, urlencode(query)]))]))
        content, headers = None, self._headers
        if body is not None:
            content, headers = json.dumps(body).encode(), headers | {"content-type": "application/json"}
        try:
            self._client = self._client or httpx.Client(
                trust_env=not is_loopback(self.host),
                # Plain HTTP has no use for certificates, and loading them takes longer than a run's calls.
                verify=self.url.startswith("https:"),
                # A testbed may close an idle connection just as we reuse it, and /change cannot be retried.
                limits=httpx.Limits(max_keepalive_connections=0),
            )
            with self._client.stream(method, url, content=content, headers=headers, timeout=seconds) as response:
                text = next(response.iter_bytes(_MAX_REPLY_BYTES), b"").decode(errors="replace")
                return ControlReply(response.status_code, text)
        except httpx.TimeoutException:
            raise NoAnswer(f"did not answer {method} {path} within {seconds:.3g} s") from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise NoAnswer(f"did not answer {method} {path} ({str(error).rstrip('.') or 'no reply'})") from None


def _checked_headers(headers: Mapping[str, str]) -> dict[str, str]:
    if not isinstance(headers, Mapping) or not all(isinstance(text, str) for pair in headers.items() for text in pair):
        raise AdoptionError("headers= maps the names of headers to their values, as text.")
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise AdoptionError("A name in headers= is not that of an HTTP header.")
        if not _HEADER_VALUE.fullmatch(value):
            raise AdoptionError(f"The header {name} must be ASCII on one line, with no space at either end.")
    return {name.lower(): value for name, value in headers.items()}
