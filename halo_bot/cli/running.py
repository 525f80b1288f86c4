"""Runs a command's coroutine, and turns however it ends into a sentence and an exit code."""

import asyncio
import logging
import os
import signal
import sys
from collections.abc import Awaitable, Callable, Coroutine
from pathlib import Path
from typing import Any, NoReturn

from halo_bot import logs
from halo_bot.app import App, open_app
from halo_bot.cli.terminal import EXIT_ERROR, EXIT_OTHER_END, EXIT_TIMEOUT, note
from halo_bot.core.errors import HaloError
from halo_bot.settings import load_settings

log = logging.getLogger(__name__)


class OutOfTime(HaloError):
    pass


def run(command: Coroutine[Any, Any, None]) -> None:
    try:
        asyncio.run(command)
    except (KeyboardInterrupt, EOFError):
        _fail("Stopped.", EXIT_OTHER_END)
    except HaloError as error:
        _fail(str(error), EXIT_TIMEOUT if isinstance(error, OutOfTime) else EXIT_ERROR)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        _fail(f"{where}{error.strerror or error}. Check HALO_HOME and its permissions.", EXIT_ERROR)
    except Exception as error:
        log.debug("The command failed", exc_info=error)
        _fail(
            f"Unexpected {error!r}. Run again with HALO_LOG_LEVEL=debug, and report it.", EXIT_ERROR
        )


def run_with_app(
    env_file: Path | None, command: Callable[[App], Awaitable[None]], *, prepare: bool = True
) -> None:
    async def with_app() -> None:
        settings = load_settings(os.environ, env_file)
        logs.start_logging("debug" if settings.log_level == "debug" else "error")
        async with open_app(settings, prepare=prepare) as app:
            await command(app)

    run(with_app())


def _fail(words: str, code: int) -> NoReturn:
    note(logs.redact(words))
    sys.exit(code)


def stop_signal() -> asyncio.Event:
    """From now on Ctrl-C and SIGTERM, however often they come, only set this event."""
    loop, stop = asyncio.get_running_loop(), asyncio.Event()

    def on_signal(*_: object) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        if not loop.is_closed():
            loop.call_soon_threadsafe(stop.set)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
    return stop
