"""A receiver of callbacks that often fails, and the promises about what it gets."""

from collections import defaultdict

from aiohttp import web

from tests.e2e.faults.checks import Breach
from tests.support.callbacks import Receiver

MISTOLD = "A callback does not agree with the Ask"
NOT_CALLED_BACK = "A callback never arrives"
FAILURE_RATE = 0.25


class FlakyReceiver(Receiver):
    def __init__(self, injector):
        super().__init__()
        self._injector = injector
        self._posted = defaultdict(list)  # the Ask in each post, by its id
        self._accepted = set()
        self._forged = False

    async def _handle(self, request):
        response = await super()._handle(request)
        if event := self.received.pop().event:
            self._posted[event["data"]["id"]].append(event["data"])
            if self._injector.injects("refused callback", FAILURE_RATE):
                return web.Response(status=503)
            self._accepted.add(event["data"]["id"])
        else:
            self._forged = True
        return response

    def permanent(self, asks):
        if self._forged:
            yield Breach(MISTOLD, "its signature is wrong")
        for ask in _ended(asks):
            for posted in self._posted[ask.record.latest["id"]]:
                if posted != ask.record.latest:
                    yield Breach(MISTOLD, f"it holds {posted}, and not {ask.record.latest}", ask)

    def outstanding(self, asks):
        for ask in _ended(asks):
            if ask.record.latest["id"] not in self._accepted:
                yield Breach(NOT_CALLED_BACK, "it has ended, and no post of it was accepted", ask)


def _ended(asks):
    return (ask for ask in asks if ask.has_callback and ask.record.ending)
