import pytest

from tests.e2e.faults import report
from tests.e2e.faults.options import Options
from tests.e2e.faults.rounds import DECK
from tests.e2e.faults.run import Run

TEAM_CASES = {
    "approved, with a quorum of 1",
    "approved, with a quorum of 2",
    "approved, with a quorum of 3",
    "rejected, with a quorum of 2",
    "rejected, with a quorum of 3",
    "canceled, with a quorum of 2",
    "a requester",
    "a reminder",
    "one person's Yes on both networks",
    "a backup's vote",
    "a Yes from a backup and from their person",
    "a Yes from an approver who is also a backup",
    "a card in the Telegram room",
    "a card in the Slack room",
    "a paired onlooker's press",
    "a lower quorum, refused",
    "denied by the rule deny",
    "approved by the rule allow",
    "approved by the rule allowed_for_session",
    "a removal",
    "a card after a mute",
    "expired, with a quorum of 1",
    "a callback",
}


@pytest.mark.timeout(240)
@pytest.mark.parametrize("mode", ["polling", "webhooks"])
async def test_the_promises_hold_through_kills_and_faults(storage, tmp_path, mode):
    """One question for each plan. `python -m tests.e2e.faults` makes the long run."""
    options = Options(seed=7, questions=DECK, kills=2, unkilled=0.1, webhooks=mode == "webhooks")
    run = await Run(options, storage, tmp_path).go()
    if run.breaches:
        pytest.fail(f"{report.verdict(run)}\n\nThe bot's log is in {tmp_path}", pytrace=False)
    assert (run.asked, run.injector.counts["kill"]) == (DECK, 2)
    assert TEAM_CASES - report.team_cases(run).keys() == set()
