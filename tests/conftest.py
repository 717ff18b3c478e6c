import os

import pytest
from hypothesis import settings

from helpers import server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith("ASSAY_")]:
    del os.environ[name]


@pytest.fixture(scope="session")
def url(tmp_path_factory):
    with server(tmp_path_factory.mktemp("server") / "log") as address:
        yield address
