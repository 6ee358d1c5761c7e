import os

import pytest


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    """The tests share one cache, which is not the user's."""
    os.environ["TILESTITCH_CACHE"] = str(tmp_path_factory.mktemp("cache"))
