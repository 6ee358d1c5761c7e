"""The pytest plugin, which `-p tilestitch.pytest_scenes` loads."""

from collections.abc import Generator, Iterator
from pathlib import Path
from types import ModuleType

import pytest

from tilestitch import ArgumentError

from . import flags, modules
from .errors import NotOffered
from .scene import SceneTestCase, SceneTestLevel
from .selection import select, wants
from .settings import choose_devices, is_sim, settings
from .worker import Worker

_MARKERS = {
    "platforms": "the platforms that the test runs on",
    "manual": "run only with --manual, on the platforms given or on all",
    "runtime": "the runtime of simpler's that the test is for",
    "device_count": "how many chips the test needs",
    "requires_hardware": "not for the sim platforms",
    "sdma": "needs the SDMA engine",
    "network1_remote_device_count": "how many chips the test needs on another host",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tilestitch", "scenes written for simpler")
    for flag, keywords in (flags.SELECTION | flags.OURS).items():
        group.addoption(flag, **keywords)
    for flag in flags.REFUSED:
        group.addoption(flag, nargs="?", const=True, help="not offered")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> None:
    named = (Path(word.partition("::")[0]) for word in args if not word.startswith("-"))
    paths = [*named, early_config.rootpath]
    modules.install(paths)
    # This plugin takes the place of simpler's own top conftest.py. pytest imports none whose name is taken.
    for checkout in modules.checkouts(paths):
        early_config.pluginmanager.register(ModuleType("conftest"), str(checkout / "conftest.py"))


def pytest_configure(config: pytest.Config) -> None:
    for name, meaning in _MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")
    for flag in flags.REFUSED:
        if config.getoption(flag):
            raise pytest.UsageError(flags.refusal(flag))
    try:
        if not settings.is_taken:  # By `tilestitch scene`, if that started pytest.
            settings.take(config.option)
    except ArgumentError as error:
        raise pytest.UsageError(str(error)) from None


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    """A file that needs what is not offered as it is imported is skipped, and does not stop the others."""
    report = yield
    if report.failed and isinstance(error := report.call.excinfo.value, NotOffered):
        report.outcome, report.longrepr = "skipped", (str(collector.path), 1, str(error))
    return report


def _marks_allow(item: pytest.Item, platform: str) -> bool:
    if any(platform not in mark.args[0] for mark in item.iter_markers("platforms")):
        return False
    return not (item.get_closest_marker("requires_hardware") and is_sim(platform))


def _manual_of(item: pytest.Item) -> object:
    mark = item.get_closest_marker("manual")
    if mark is None:
        return False
    return mark.args[0] if mark.args else mark.kwargs.get("platforms", True)


def _level_of(item: pytest.Item) -> int | None:
    of_scene = getattr(getattr(item, "cls", None), "_st_level", None)
    return getattr(getattr(item, "function", None), "_st_level", of_scene)


def _device_count(item: pytest.Item) -> int:
    mark = item.get_closest_marker("device_count")
    return int(mark.args[0]) if mark else 1


def _is_selected(item: pytest.Item, platform: str) -> bool:
    option = item.config.option
    scene = getattr(item, "cls", None)
    mark = item.get_closest_marker("runtime")
    runtime = mark.args[0] if mark else getattr(scene, "_st_runtime", None)
    if runtime is not None and option.runtime not in (None, runtime):
        return False
    if option.level not in (None, _level_of(item)):
        return False
    if scene is not None and issubclass(scene, SceneTestCase):
        if item.name == "test_run":  # Its cases say where and when it runs.
            return bool(select(scene, platform, option.case, option.manual))
        if not select(scene, platform, option.case, "include"):
            return False
    return _marks_allow(item, platform) and wants(_manual_of(item), platform, option.manual)


def _order_on_npus(item: pytest.Item) -> int:
    """Level 3 goes first: it forks, which CANN does not survive once this process has opened a device."""
    level = _level_of(item)
    if level is None:
        return 0 if _device_count(item) > 1 else 1
    return 0 if level > 2 else 2


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if config.option.platform is None:
        raise pytest.UsageError(f"scenes need --platform, one of {', '.join(flags.PLATFORMS)}")
    left_out = {item for item in items if not _is_selected(item, config.option.platform)}
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]
    if not is_sim(config.option.platform):
        items.sort(key=_order_on_npus)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    try:
        if item.get_closest_marker("sdma"):
            raise NotOffered("the SDMA engine")
        if (_level_of(item) or 0) > SceneTestLevel.NODE:
            raise NotOffered(f"several hosts (level {_level_of(item)})")
        return (yield)
    except NotOffered as error:
        pytest.skip(str(error))


pytest_runtest_setup = pytest_runtest_call  # A fixture may also need what is not offered.


class _DevicePool:
    """Tests run one at a time, so none has to wait for a device."""

    def __init__(self, ids: list[int], platform: str) -> None:
        self._ids, self._platform = ids, platform

    def allocate(self, count: int) -> list[int]:
        return choose_devices(self._ids, count, self._platform)

    def release(self, ids: list[int]) -> None:
        pass


@pytest.fixture(scope="session")
def st_platform(pytestconfig: pytest.Config) -> str:
    return str(pytestconfig.option.platform)


@pytest.fixture(scope="session")
def device_pool(pytestconfig: pytest.Config) -> _DevicePool:
    return _DevicePool(pytestconfig.option.device, pytestconfig.option.platform)


@pytest.fixture
def st_device_ids(request: pytest.FixtureRequest, device_pool: _DevicePool) -> list[int]:
    return device_pool.allocate(_device_count(request.node))


@pytest.fixture
def st_worker(request: pytest.FixtureRequest, st_platform: str) -> Iterator[Worker]:
    option = request.config.option
    cases = select(request.cls, st_platform, option.case, option.manual) or request.cls.CASES
    with request.cls._worker_for(cases, st_platform, option.device) as worker:
        yield worker
