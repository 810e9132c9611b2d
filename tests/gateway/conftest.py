import pytest

from tests.support.internet import Internet


@pytest.fixture
def internet(tmp_path):
    with Internet(tmp_path) as internet:
        yield internet
