"""Keeps the memory of a process that runs for months from creeping up."""

import asyncio
import ctypes
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

# By this many seconds after the workers start, they have loaded their libraries.
START_UP = 3.0
# The count of new objects that starts a garbage collection. It is the default of Python 3.13.
COLLECTION_THRESHOLD = 2_000
TRIM_INTERVAL = 10.0
_C_LIBRARY = ctypes.CDLL(None) if sys.platform == "linux" else None
_M_ARENA_MAX = -8  # from glibc's malloc.h
_FULL_COLLECTION_THRESHOLD = gc.get_threshold()[2]
_NEVER = 2**30


def use_one_heap() -> None:
    """Makes the threads that start from now on share one heap, as `MALLOC_ARENA_MAX=1` does.

    Otherwise glibc gives each thread a heap, whose free end `malloc_trim` cannot release. Every
    thread of a pool would then come to hold as much as the pool's largest job needs.
    """
    if set_option := getattr(_C_LIBRARY, "mallopt", None):
        set_option(_M_ARENA_MAX, 1)


async def keep_memory_flat() -> NoReturn:
    """Makes garbage collection prompt once start-up is over, and then gives free memory back."""
    await asyncio.sleep(START_UP)
    _collect_promptly()
    while True:
        _return_free_pages()
        await asyncio.sleep(TRIM_INTERVAL)


@contextmanager
def postpone_full_collections() -> Iterator[None]:
    """Holds back full garbage collections, and runs one at the end of the block if one fell due.

    This is for a job that builds very many objects and needs them all until it ends. Each full
    collection would visit them all in vain, and stop every thread meanwhile. When blocks overlap,
    the first to end lifts the hold, so that a stream of them cannot pile up garbage.
    """
    gc.set_threshold(*gc.get_threshold()[:2], _NEVER)
    try:
        yield
    finally:
        gc.set_threshold(*gc.get_threshold()[:2], _FULL_COLLECTION_THRESHOLD)
        if gc.get_count()[2] > _FULL_COLLECTION_THRESHOLD:
            gc.collect()


def _collect_promptly() -> None:
    """Leaves all that exists now out of later collections, and makes those more frequent.

    The HTTP and SQL libraries leave reference cycles behind at every call. Python holds back a full
    collection until the old objects have grown by a quarter, and loaded code counts among them.
    """
    gc.collect(1)
    gc.freeze()
    gc.set_threshold(COLLECTION_THRESHOLD)


def _return_free_pages() -> None:
    """Makes glibc release the free pages inside its heap, which it would otherwise keep."""
    if trim := getattr(_C_LIBRARY, "malloc_trim", None):  # other C libraries have none
        trim(0)
