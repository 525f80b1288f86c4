"""The HTTP API: its routes put together, and the one shape of its errors."""

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from halo_bot import __version__
from halo_bot.app import App
from halo_bot.store.database import DatabaseError
from halo_bot.web import monitoring

_CODES = {401: "unauthorized", 404: "not_found", 405: "method_not_allowed"}


def build_api(app: App) -> FastAPI:
    api = FastAPI(title="halo-bot", version=__version__, docs_url=None, redoc_url=None)
    api.include_router(monitoring.routes(app))

    @api.exception_handler(HTTPException)
    async def on_refusal(_: Request, error: HTTPException) -> JSONResponse:
        response = _error(error.status_code, _CODES.get(error.status_code, "error"), error.detail)
        response.headers.update(error.headers or {})
        return response

    @api.exception_handler(DatabaseError)
    async def on_outage(_: Request, __: DatabaseError) -> JSONResponse:
        return _error(503, "unavailable", "The database cannot be reached.", retryable=True)

    return api


def _error(status: int, code: str, message: str, *, retryable: bool = False) -> JSONResponse:
    return JSONResponse(
        {"error": {"code": code, "message": message, "retryable": retryable}}, status
    )
