"""Adds CORS headers, so that a page of any origin can call the providers' ports. The control API has none."""

from __future__ import annotations

from aiohttp import web
from aiohttp.typedefs import Handler

# A page can read only the headers that are exposed, and providers need ETag and Retry-After.
CORS_HEADERS = {"Access-Control-Allow-Origin": "*", "Access-Control-Expose-Headers": "*"}


def for_any_origin(handler: Handler) -> Handler:
    """Allows requests from any origin. A handler that streams must send CORS_HEADERS itself.

    A preflight is the browser's request and not the provider's, so it is not counted and meets no fault.
    """

    async def handle(request: web.Request) -> web.StreamResponse:
        if request.method == "OPTIONS" and "Access-Control-Request-Method" in request.headers:
            # By name, because "*" does not cover Authorization.
            names = request.headers.get("Access-Control-Request-Headers", "*")
            allowed = {"Access-Control-Allow-Methods": "POST", "Access-Control-Allow-Headers": names}
            return web.Response(status=204, headers=CORS_HEADERS | allowed)
        try:
            response = await handler(request)
        except web.HTTPException as refusal:
            refusal.headers.update(CORS_HEADERS)
            raise
        response.headers.update(CORS_HEADERS)
        return response

    return handle
