"""Where an agent finds the bot, and its key."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path

from halo_bot.core.errors import HaloError
from halo_bot.core.urls import base_url, unquoted
from halo_bot.environment import DEFAULT_PORT, home_of, read_environment

LOCAL_FILE = "local.json"


@dataclass(frozen=True)
class Door:
    url: str
    key: str = field(repr=False)


def read_local(home: Path) -> Door | None:
    """What a `halo serve` on this machine left."""
    try:
        left = json.loads((home / LOCAL_FILE).read_bytes())
        return Door(str(left["url"]), str(left["key"]))
    except (OSError, ValueError, KeyError, TypeError):
        return None


def find_door(url: str | None = None, key: str | None = None, env_file: Path | None = None) -> Door:
    values = {} if url and key else read_environment(os.environ, env_file)
    url, key = url or values.get("HALO_URL"), unquoted(key or values.get("HALO_KEY", ""))
    url = url and base_url(url, "HALO_URL")
    local = None if url and key else read_local(home_of(values))
    if key and not (key.isascii() and key.isprintable()):
        raise HaloError("HALO_KEY is not a key. Make one: halo keys create NAME", "unauthorized")
    if key:
        return Door(url or (local.url if local else f"http://127.0.0.1:{DEFAULT_PORT}"), key)
    # The local key goes only to the bot that left it.
    if local and (not url or url.replace("//localhost", "//127.0.0.1") == local.url):
        return local
    if url:
        raise HaloError(
            "HALO_URL is set, but HALO_KEY is not. Make one: halo keys create NAME", "unauthorized"
        )
    raise HaloError(
        "No bot was found. Start one with `halo serve`, or set HALO_URL and HALO_KEY.",
        "unreachable",
        retryable=True,
    )
