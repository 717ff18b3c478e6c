from contextlib import ExitStack

import pytest

import assay
from assay_rm.models import model
from stand_in import StandIn


@pytest.fixture(scope="module")
def listening():
    with StandIn() as started:
        yield started


@pytest.fixture
def server(listening, monkeypatch):
    monkeypatch.setattr(model, "FIRST_WAIT_S", 0.005)
    listening.asked, listening.most_busy = [], 0
    return listening


@pytest.fixture
def connect(server):
    """A client whose only model is the stand-in."""
    with ExitStack() as clients:

        def connect(answer, config=None, **settings):
            server.answer = answer
            models = {"judge": {"url": server.url, "model": "m"} | settings}
            return clients.enter_context(assay.Client(workers=1, config={"models": models} | (config or {})))

        yield connect
