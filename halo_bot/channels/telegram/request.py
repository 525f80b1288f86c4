"""Sends python-telegram-bot's requests with aiohttp, which takes far less CPU than its default."""

import json
import warnings
from io import BytesIO
from typing import Any

import aiohttp
from telegram import Bot
from telegram.error import NetworkError
from telegram.request import BaseRequest, RequestData

from halo_bot.aiohttp_session import REQUEST_ERRORS, RoutingSession, describe, timeouts
from halo_bot.http_options import HttpOptions

# All three are in seconds.
READ_TIMEOUT = 15.0
WRITE_TIMEOUT = 15.0
UPLOAD_TIMEOUT = 120.0
# The library suggests its own method wherever it has one, which is what `call` is there to avoid.
warnings.filterwarnings("ignore", message="Please use .*do_api_request")


async def call(bot: Bot, method: str, *, held_for: float = 0, **parameters: object) -> Any:
    """Calls a method of the Bot API, and returns its result as plain JSON.

    The library's objects take longer to build than the call takes to make. Parameters that are
    None are left out. `held_for` is how many seconds Telegram may hold the request on purpose.
    """
    return await bot.do_api_request(method, parameters, read_timeout=READ_TIMEOUT + held_for)


class AiohttpRequest(BaseRequest):
    def __init__(self, options: HttpOptions) -> None:
        self._session = RoutingSession(options)

    @property
    def read_timeout(self) -> float:
        return READ_TIMEOUT

    async def initialize(self) -> None:
        """Does nothing, since the first request opens the session."""

    async def shutdown(self) -> None:
        await self._session.close()

    async def do_request(
        self,
        url: str,
        method: str,
        request_data: RequestData | None = None,
        read_timeout: object = None,
        write_timeout: object = None,
        connect_timeout: object = None,
        pool_timeout: object = None,
    ) -> tuple[int, bytes]:
        """Returns the reply's status and body. A caller can change only the read timeout."""
        data = request_data or RequestData()
        read = read_timeout if isinstance(read_timeout, int | float) else READ_TIMEOUT
        write = UPLOAD_TIMEOUT if data.contains_files else WRITE_TIMEOUT
        try:
            return await self._session.fetch(
                method, url, data=_body(data), timeout=timeouts(read, write)
            )
        except REQUEST_ERRORS as error:
            raise NetworkError(describe(error)) from error


def _body(data: RequestData) -> aiohttp.FormData | aiohttp.BytesPayload:
    if not data.contains_files:
        content = json.dumps(data.parameters).encode()
        return aiohttp.BytesPayload(content, content_type="application/json")
    form = aiohttp.FormData(data.json_parameters)
    for field, (name, file, media_type) in data.multipart_data.items():
        stream = BytesIO(file) if isinstance(file, bytes) else file
        form.add_field(field, stream, filename=name, content_type=media_type)
    return form
