"""Every test in this folder runs against every network."""

import pytest

from tests.sides import SIDES


@pytest.fixture(params=SIDES)
def networks(request):
    return [request.param]
