"""Adds CORS headers, so that a page of any origin can call the providers' ports. The control API has none."""

from __future__ import annotations

from aiohttp import web
from aiohttp.typedefs import Handler


def cors_headers(request: web.Request) -> dict[str, str]:
    # Everything is named, because "*" does not count in a request with credentials.
    return {
        "Access-Control-Allow-Origin": request.headers.get("Origin", "*"),
        "Access-Control-Allow-Credentials": "true",
        "Access-Control-Expose-Headers": "*, ETag, Retry-After",
    }


def for_any_origin(handler: Handler) -> Handler:
    """Allows requests from any origin, unless the handler sets these headers. One that streams must set them.

    A preflight is the browser's request and not the provider's, so it is not counted and meets no fault.
    """

    async def handle(request: web.Request) -> web.StreamResponse:
        allowing = cors_headers(request)
        if request.method == "OPTIONS" and (method := request.headers.get("Access-Control-Request-Method")):
            names = request.headers.get("Access-Control-Request-Headers", "*")
            allowed = {"Access-Control-Allow-Methods": method, "Access-Control-Allow-Headers": names}
            return web.Response(status=204, headers=allowing | allowed)
        try:
            response = await handler(request)
        except web.HTTPException as refusal:
            refusal.headers.update(allowing)
            raise
        for name, value in allowing.items():
            response.headers.setdefault(name, value)
        return response

    return handle
