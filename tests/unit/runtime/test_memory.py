import gc
import weakref

import pytest

from halo_bot.runtime.memory import postpone_full_collections

pytestmark = pytest.mark.skipif(
    gc.get_threshold()[2] == 0, reason="The first releases of Python 3.14 collect incrementally."
)


class Cycle:
    def __init__(self):
        self.me = self


def full_collections():
    return gc.get_stats()[2]["collections"]


@pytest.fixture(autouse=True)
def frequent_collections():
    """Makes a few thousand objects enough for a full collection, whatever else is loaded."""
    thresholds = gc.get_threshold()
    gc.freeze()
    gc.collect()
    gc.set_threshold(10, 1)
    yield
    gc.set_threshold(*thresholds)
    gc.unfreeze()


def many_cycles():
    return [Cycle() for _ in range(5_000)]


def test_a_large_job_gets_one_full_collection_which_frees_its_garbage():
    with postpone_full_collections():
        before = full_collections()
        cycles = many_cycles()
        first = weakref.ref(cycles[0])
        del cycles
        assert full_collections() == before
        gc.set_threshold(100_000)  # so that no collection starts by itself
    assert full_collections() == before + 1
    assert first() is None


def test_a_small_job_gets_no_full_collection():
    gc.collect()
    before = full_collections()
    with postpone_full_collections():
        Cycle()
    assert full_collections() == before


def test_a_job_that_fails_restores_the_thresholds():
    before = gc.get_threshold()
    with pytest.raises(ZeroDivisionError), postpone_full_collections():
        _ = 1 / 0
    assert gc.get_threshold() == before


def test_a_job_that_ends_during_another_lets_full_collections_go_on():
    with postpone_full_collections():
        with postpone_full_collections():
            pass
        before = full_collections()
        many_cycles()
        assert full_collections() > before
