"""The calls that one question costs, on which docs/guides/scaling.md bases its limits."""

import pytest

from tests.support.inbox import post


@pytest.mark.parametrize(("labels", "edits"), [(["Reject"], 1), (["Approve", "Yes, approve"], 2)])
async def test_a_card_costs_one_send_and_an_edit_for_each_press(served, http, labels, edits):
    network = served.network
    await served.delivered()
    before = len(network.service.calls)
    await post(http, text="Deploy?")
    await served.tap(await served.card("Deploy?"), *labels)
    await served.delivered()
    calls = [call.name for call in network.service.calls[before:]]
    assert (calls.count(network.send_call), calls.count(network.edit_call)) == (1, edits)
