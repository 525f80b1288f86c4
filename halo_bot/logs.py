"""Logging to stderr, with secrets kept out."""

import logging

from halo_bot.core.text import mask, visible

_secrets: set[str] = set()


def keep_out(*secrets: str | None) -> None:
    """Known token shapes are masked anyway. This covers the process's own, whatever their shape."""
    _secrets.update(secret for secret in secrets if secret and len(secret) >= 8)


def redact(text: str) -> str:
    for secret in _secrets:
        text = text.replace(secret, "⟨secret⟩")
    return visible(mask(text))


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


def start_logging(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter("%(asctime)s %(levelname)-7s %(message)s", "%H:%M:%S"))
    # Below warnings, libraries log whole requests, with tokens, pairing codes and agents' text.
    logging.basicConfig(level=max(logging.WARNING, _number(level)), handlers=[handler], force=True)
    logging.getLogger("halo_bot").setLevel(_number(level))
    logging.captureWarnings(True)


def _number(level: str) -> int:
    return logging.getLevelNamesMapping()[level.upper()]
