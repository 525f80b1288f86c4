"""A chat is unhealthy only while it has due work whose last attempt failed."""

from halo_bot.demo.fakes.lagrange import approval
from halo_bot.demo.fakes.server import Status
from halo_bot.runtime.metrics import REGISTRY
from halo_bot.services.people import remove_person
from halo_bot.store import health
from halo_bot.store.signals import DatabaseChanged
from tests.support.world import eventually


async def test_a_failed_send_stops_counting_once_its_question_has_closed(world):
    component = f"{world.network.title} chat of me"
    world.network.service.fail(world.network.send_call, Status(429, retry_after=5), times=None)
    task = world.send(approval("Deploy?"))
    await world.problem(component)

    world.lagrange.cancel(task)
    await world.reaches()
    world.clock.jump(5)
    await world.healthy(component)
    assert world.cards_with("Deploy?") == []


async def test_a_removed_persons_chat_leaves_the_status_and_the_metrics(world):
    stays, goes = (f"{world.network.title} chat of {person}" for person in ("me", "bob"))
    for phone, component in ((world.phone, stays), (await world.join("bob"), goes)):
        world.network.service.fail(world.network.send_call, Status(429, retry_after=5))
        phone.command("status")
        await world.problem(component)
        world.clock.jump(5)
        await world.healthy(component)

    await world.db(remove_person, "bob")
    await world.db(lambda tx: tx.emit(DatabaseChanged()))  # as `halo people remove` would cause
    left = await eventually(lambda: world.db(health.load), until=lambda saved: goes not in saved)
    assert stays in left
    assert REGISTRY.get_sample_value("halo_errors_total", {"part": stays}) >= 1
    assert REGISTRY.get_sample_value("halo_errors_total", {"part": goes}) is None
