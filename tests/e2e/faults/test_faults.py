import pytest

from tests.e2e.faults import checks, report
from tests.e2e.faults.options import Options
from tests.e2e.faults.rounds import DECK, ROUND, Batch, write_rounds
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


def test_rounds_hold_every_question_and_split_no_group_of_asks():
    batches = [list(Batch.of(steps)) for steps in write_rounds(seed=1, questions=3 * ROUND)]
    assert len({question.name for batch in batches for question in batch}) == 3 * ROUND
    assert [round(len(batch), -2) for batch in batches] == [ROUND] * 3
    for batch in map(set, batches):
        assert all(batch.issuperset(getattr(question, "group", ())) for question in batch)


@pytest.mark.parametrize(("last", "grows"), [(99.0, False), (101.9, False), (102.1, True)])
def test_memory_is_judged_from_the_end_of_the_warm_up(last, grows):
    samples = [(1001, 90.0), (2002, 100.0), (3000, 101.0), (20_000, last)]
    assert bool(list(checks.of_memory(samples))) is grows
