"""Sets up the garbage collector for a process that runs for months."""

import gc

# The count of new objects that starts a collection. It is the default of Python 3.13.
THRESHOLD = 2_000


def collect_promptly() -> None:
    """Leaves all that exists now out of later collections, and makes those more frequent.

    Call it once start-up is over. The HTTP and SQL libraries leave reference cycles behind at every
    call. Python holds back a full collection until the old objects have grown by a quarter, and
    the libraries' code counts among them, so without this the cycles pile up for days.
    """
    gc.collect(1)
    gc.freeze()
    gc.set_threshold(THRESHOLD)
