"""Lagrange as a source: its client, and its waiting tasks turned into questions."""
