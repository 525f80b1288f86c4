import gc
import sys

from halo_bot.core.agent_globs import matches_glob


def test_globs_that_come_once_are_not_all_kept():
    def blocks_after(numbers):
        assert all(matches_glob(f"deploy:{n}:eu", f"deploy:{n}:*") for n in numbers)
        gc.collect()
        return sys.getallocatedblocks()

    full = blocks_after(range(2000))
    assert blocks_after(range(2000, 3000)) - full < 500
