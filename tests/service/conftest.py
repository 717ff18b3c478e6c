import pytest


@pytest.fixture(params=["gateway", "queued"])
def either(request):
    """A server that grades by itself, then one that grades through the queue."""
    return request.getfixturevalue(request.param)
