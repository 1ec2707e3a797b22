"""What the two HTTP applications share: limits, reading JSON, and noticing our own bugs."""

from __future__ import annotations

import logging
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from tck.backends.server.state import State
from tck.core.errors import SetupError
from tck.files.documents import parse_json
from tck.files.text import MEGABYTE

MAX_REQUEST_BYTES = 4 * MEGABYTE
MAX_FLAG_SET_BYTES = 16 * MEGABYTE
_MAX_LINE_BYTES = 64 * 1024


async def protocol_for(routes: list[web.RouteDef], state: State, max_bytes: int) -> web.Server:
    @web.middleware
    async def notice_defects(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            return await handler(request)
        except web.HTTPException:
            raise
        except Exception as error:
            state.record_defect(error)
            raise web.HTTPInternalServerError from None

    # aiohttp logs a traceback for each request that it refuses, which would bury anything that matters.
    silent = logging.Logger("refusals", logging.CRITICAL)
    application = web.Application(middlewares=[notice_defects], client_max_size=max_bytes)
    application.add_routes(routes)
    runner = web.AppRunner(
        application, access_log=None, logger=silent, handler_cancellation=True, max_line_size=_MAX_LINE_BYTES
    )
    await runner.setup()
    assert runner.server
    return runner.server


async def json_body(request: web.Request) -> Any:
    """None if there is no body. Raises ValueError with a sentence for the client, or answers 413."""
    try:
        body = await request.read()
        return parse_json(body.decode("utf-8-sig"), "The body") if body.strip() else None
    except UnicodeDecodeError:
        raise ValueError("The body is not UTF-8.") from None
    except (web.RequestPayloadError, HttpProcessingError, ConnectionError):
        raise ValueError("The body is cut short or wrongly encoded.") from None
    except SetupError as error:
        raise ValueError(error.message) from None
