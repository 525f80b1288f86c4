"""Puts an AI agent's questions on a person's phone, with buttons."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from halo_bot.client.not_approved import NotApproved
    from halo_bot.client.outcomes import Approval, Choice, Decision, Outcome
    from halo_bot.client.session import AsyncSession, Session
    from halo_bot.core.errors import HaloError

__version__ = "0.2.0"
__all__ = [
    "Approval",
    "AsyncSession",
    "Choice",
    "Decision",
    "HaloError",
    "NotApproved",
    "Outcome",
    "Session",
]
_MODULE_OF = {
    "Approval": "client.outcomes",
    "AsyncSession": "client.session",
    "Choice": "client.outcomes",
    "Decision": "client.outcomes",
    "HaloError": "core.errors",
    "NotApproved": "client.not_approved",
    "Outcome": "client.outcomes",
    "Session": "client.session",
}


def __getattr__(name: str) -> object:
    """Imports the SDK on first use, so that the command starts quickly."""
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
