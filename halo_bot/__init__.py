"""Puts an AI agent's questions on a person's phone, with buttons."""

__version__ = "0.1.0"
