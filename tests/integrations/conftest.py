import pytest

from assay import Client
from assay.integrations import _link, _no_grade
from servers import free_port


@pytest.fixture(autouse=True)
def fresh_links(monkeypatch):
    monkeypatch.setattr(_no_grade, "RETRY_WAITS_S", (0, 0))
    _link._link_to.cache_clear()


@pytest.fixture
def sent(monkeypatch):
    """The tasks that clients in this process have submitted."""
    tasks, submit = [], Client._submit
    monkeypatch.setattr(Client, "_submit", lambda self, some: tasks.extend(some) or submit(self, some))
    return tasks


@pytest.fixture
def dead_url(monkeypatch):
    monkeypatch.setenv("ASSAY_OUTAGE_S", "0.01")
    return f"http://127.0.0.1:{free_port()}"
