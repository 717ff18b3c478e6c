import pytest

import assay


@pytest.fixture(scope="module")
def client():
    with assay.Client(workers=1) as opened:
        yield opened
