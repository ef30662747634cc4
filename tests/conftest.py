import asyncio

import pytest

from tests.support.cascades import Oracle
from tests.support.projects import copy_shop
from tiebreak.capture.studio import Studio

pytest_plugins = ["pytester"]


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TIEBREAK_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def run():
    with asyncio.Runner() as runner:
        yield runner.run


@pytest.fixture(scope="session")
def studio(run):
    yield (shared := Studio())
    run(shared.close())


@pytest.fixture(scope="session")
def oracle(run, studio):
    return run(Oracle().open(run(studio.browser())))


@pytest.fixture
def shop(tmp_path):
    return copy_shop(tmp_path / "shop")
