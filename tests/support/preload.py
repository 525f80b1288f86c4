"""Imports the bot and its libraries. The fork server loads this once, for all forked commands."""

import gc
import importlib
import re

from tests.support.fast_database import skip_sqlite_fsync
from tests.support.paths import ROOT

# The bot and its libraries import these only when they first need them.
LAZY_LIBRARIES = """
    alembic.command anyio._backends._asyncio httpcore jsonschema psycopg qrcode
    sqlalchemy.dialects.postgresql sqlalchemy.dialects.sqlite
    uvicorn.lifespan.off uvicorn.protocols.http.auto
"""
# Scripts, and the protocols and frameworks that are slow to load and that few commands use.
SKIPPED = re.compile("__main__|migrations|a2a|mcp|integrations")

gc.disable()
for name in LAZY_LIBRARIES.split():
    importlib.import_module(name)
for path in sorted(ROOT.glob("halo_bot/**/*.py")):
    name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    if not SKIPPED.search(name):
        importlib.import_module(name)
skip_sqlite_fsync()
gc.freeze()  # A collection in a child would otherwise copy every page of the libraries.
gc.enable()
