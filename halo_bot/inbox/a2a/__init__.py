"""The A2A door: each person is an agent, at Lagrange's paths and with its metadata."""

from halo_bot.inbox.a2a.door import open_door

__all__ = ["open_door"]
