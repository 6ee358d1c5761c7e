"""The fixtures that several files use.

Each group of ranks is started once: the files that use one name xdist_group("ranks"), and so share a worker.
"""

import subprocess

import pytest
from manifests import Project
from rank_groups import Ranks

OWN_NETWORK = ["unshare", "--net"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A manifest with its own toolkit, cache and temporary folder."""
    project = Project(tmp_path)
    monkeypatch.setenv("ASCEND_HOME_PATH", str(project.toolkit))
    monkeypatch.setenv("TILESTITCH_CACHE", str(project.cache))
    monkeypatch.setenv("TMPDIR", str(project.temporary))
    return project


@pytest.fixture(scope="session")
def pair():
    with Ranks("mpi", 2) as ranks:
        yield ranks


@pytest.fixture(scope="session")
def trio():
    with Ranks("torch", 3) as ranks:
        yield ranks


@pytest.fixture(scope="session")
def mixed_hosts():
    """The last rank has a network namespace of its own. Where none can be made, no rank shares windows."""
    if subprocess.run([*OWN_NETWORK, "true"], capture_output=True).returncode == 0:
        ranks = Ranks("mpi", 3, last_within=OWN_NETWORK)
    else:
        ranks = Ranks("mpi", 3, TILESTITCH_SHARE_WINDOWS="0")
    with ranks:
        yield ranks


@pytest.fixture(scope="session")
def far_pair():
    with Ranks("torch", 2, TILESTITCH_SHARE_WINDOWS="0") as ranks:
        yield ranks


@pytest.fixture(params=["pair", "trio", "mixed_hosts", "far_pair"])
def any_group(request):
    return request.getfixturevalue(request.param)
