import pytest

from tests.faults import report
from tests.faults.run import Run
from tests.faults.script import PLANS


@pytest.mark.timeout(240)
async def test_the_promises_hold_through_kills_and_faults(storage, tmp_path):
    """One question for each plan. `python -m tests.faults` makes the long run."""
    log = tmp_path / "bot.log"
    run = Run(seed=7, questions=len(PLANS), kills=2, unkilled=0.1, storage=storage, log=log)
    await run.go()
    if run.breaches:
        pytest.fail(f"{report.verdict(run)}\n\nThe bot's log is {log}", pytrace=False)
    assert (run.asked, run.weather.counts["kill"]) == (len(PLANS), 2)
