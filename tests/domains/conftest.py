import pytest

import assay


@pytest.fixture(scope="session")
def client():
    with assay.Client(workers=1) as started:
        yield started


@pytest.fixture(scope="session")
def score(client):
    """The result of one response or, given a list, of each."""

    def score(grader, response, reference, prompt=None, **options):
        group = response if isinstance(response, list) else [response]
        task = {"grader": grader, "responses": group, "reference": reference, "prompt": prompt, "options": options}
        results = client.score([task])
        return results if isinstance(response, list) else results[0]

    return score
