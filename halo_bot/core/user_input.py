"""Cleans up values that people type or paste, such as a server's address."""

from urllib.parse import urlsplit

from halo_bot.core.errors import HaloError

SCHEMES = ("http", "https")
QUOTES = "\"'`“”‘’<>"


def strip_quotes(typed: str) -> str:
    return typed.strip(f" \t\r\n\u00a0\u200b\ufeff{QUOTES}")


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    return host in ("localhost", "::1") or (host[:4] == "127." and host.replace(".", "").isdigit())


def public_url(typed: str, name: str) -> str:
    """Like `base_url`, for an address of this bot that a chat network will post to."""
    url = base_url(typed, name)
    if not (url.startswith("https://") or is_loopback(url)):
        raise HaloError(f"{name} must start with https://, since chat networks post only to that.")
    if not url.isascii() or set("?#{}") & set(typed):
        raise HaloError(f"{name} must be a plain address in ASCII, without ? or #.")
    if "/webhooks/" in f"{urlsplit(url).path}/":
        raise HaloError(f"{name} is the bot's own address. Leave /webhooks and the rest out.")
    return url


def base_url(typed: str, name: str) -> str:
    """Normalizes a typed address: a scheme, a lower-case host, and no trailing slash.

    Raises `HaloError`, naming the setting `name`, if it is not an HTTP address.
    """
    text = strip_quotes(typed)
    try:
        if "://" not in text:
            text = f"{'http' if is_loopback(f'//{text}') else 'https'}://{text}"
        url = urlsplit(text)
        # A mistyped scheme, as in https:/example.com, would pass for the host.
        usable = url.scheme in SCHEMES and url.hostname not in (None, *SCHEMES) and url.port != 0
    except ValueError:
        usable = False
    if not usable or "@" in url.netloc or not text.isprintable() or " " in text:
        # The message leaves the value out, because it could be a key pasted in the wrong place.
        raise HaloError(f"{name} is not a server's address. Write it like https://example.com.")
    host = url.netloc.lower().removesuffix(":443" if url.scheme == "https" else ":80")
    return f"{url.scheme}://{host}{url.path.rstrip('/')}"
