"""Devices, on which programs are loaded."""

from collections.abc import Iterable, Mapping

from . import _native
from ._build import Folders, Progress, StrPath, build_options, checked_count, checked_timeout
from ._groups import joining
from ._kernel import DeviceKernel
from ._native import ArgumentError, DeviceTensor, Program
from ._status import Status


class Device:
    """`cpu` (a2a3's rules), `cpu-a5`, `a2a3[:id]` or `a5[:id]`. Threads may share one; runs keep their order.

    Args:
        threads: All threads, the caller's included. By default, the CPUs that this process may use,
            divided among the ranks that may use the same.
        timeout: Seconds for one task.
        check: Report the hazards that hardware would hide.
        keep_going: With `check`, go on after a finding, and fail at the end with them all.
        serial: Run one task at a time, in written order.
        deterministic: Accumulate in written order, for the same bits on every run.
        emulate: Run the Ascend back end on the emulated toolkit.
        debug: Compile unoptimized and with symbols, for `tilestitch gdb`. Only on a CPU device.
        stop_at_nan: Fail at the first task, in written order, that writes a NaN.
        estimate: Also work out what each run would take on the chip.
        group: An mpi4py communicator or a torch.distributed process group. All its ranks must open a device,
            and each must make every run of a program that uses the group.
        progress: As for `load`, while the runtime of an NPU or the emulator is compiled, which happens once.
            By default a terminal shows that.
    """

    def __init__(
        self,
        name: str = "cpu",
        *,
        threads: int | None = None,
        timeout: float | None = None,
        check: bool = False,
        keep_going: bool = False,
        serial: bool = False,
        deterministic: bool = False,
        emulate: bool = False,
        debug: bool = False,
        stop_at_nan: bool = False,
        estimate: bool = False,
        group: object = None,
        progress: Progress | None = None,
    ) -> None:
        if not isinstance(name, str):
            raise ArgumentError(f"the device's name must be text such as 'cpu', not {name!r}")
        flags = bool(check), bool(serial), bool(deterministic), bool(emulate)
        options = _native.DeviceOptions(checked_count(threads, "threads"), checked_timeout(timeout), *flags)
        options.keep_going = bool(keep_going)
        options.debug = bool(debug)
        options.stop_at_nan = bool(stop_at_nan)
        options.estimate = bool(estimate)
        with joining(options, group), Status(f"Opening {name}", is_shown=progress is None) as status:
            self._device = _native.Device(name, options, build_options(progress=progress or status.compiled))

    @property
    def rank(self) -> int:
        """This process's place in its group, or 0."""
        return self._device.rank

    @property
    def ranks(self) -> int:
        """The size of its group, or 1."""
        return self._device.ranks

    def load(
        self,
        folder: StrPath,
        constants: Mapping[str, object] | None = None,
        pins: Mapping[str, StrPath] | None = None,
        replay: bool = False,
        *,
        include: Folders | None = None,
        verbose: bool = False,
        progress: Progress | None = None,
    ) -> Program:
        """Compiles a program folder, or fetches it from the cache.

        `folder` may also be a file that `build(out=)` wrote. Loading that runs its code.

        Args:
            constants: Values for `TILESTITCH_CONSTANT`.
            pins: `{"pto": DIR}` takes every `pto/...` header from `DIR/pto/`.
            replay: A call like an earlier one reuses its whole graph.
            include: More folders of kernels and headers.
            verbose: Say on standard error why each file is compiled, and how.
            progress: Called with the files compiled so far, their total and the latest one.
        """
        options = build_options(constants, pins, include=include, verbose=verbose, progress=progress)
        return self._device.load(folder, options, bool(replay))

    def kernel(
        self,
        file: StrPath,
        constants: Mapping[str, object] | None = None,
        pins: Mapping[str, StrPath] | None = None,
        *,
        include: Folders | None = None,
        verbose: bool = False,
        progress: Progress | None = None,
    ) -> DeviceKernel:
        """One kernel, to be called with no program. The rest is as for `load`.

        The nearest folder above it that is named `cube`, `mixed` or `vector` chooses its cores; else vector.
        """
        options = build_options(constants, pins, include=include, verbose=verbose, progress=progress)
        return DeviceKernel(self._device.kernel(file, options))

    def tensor(self, array: object) -> DeviceTensor:
        """A copy of a NumPy or DLPack tensor that stays on the device between runs."""
        return self._device.tensor(array)

    def from_dlpack(self, tensor: object) -> DeviceTensor:
        """Shares the memory of another library's tensor, which must be on this device already."""
        return self._device.from_dlpack(tensor)


def build(
    folder: StrPath,
    constants: Mapping[str, object] | None = None,
    pins: Mapping[str, StrPath] | None = None,
    *,
    device: str | Iterable[str] = "cpu",
    emulate: bool = False,
    include: Folders | None = None,
    out: StrPath | None = None,
    verbose: bool = False,
    progress: Progress | None = None,
) -> None:
    """Fills the cache for `Device.load`, and writes the folder's `compile_commands.json` for an editor.

    It needs the compilers, but not the device.

    Args:
        device: A name, or several.
        out: Writes this file instead, which `Device.load` opens with no compiler and no cache.
    """
    options = build_options(constants, pins, include=include, verbose=verbose, progress=progress)
    names = list(device) if isinstance(device, Iterable) and not isinstance(device, str) else [device]
    if not names or not all(isinstance(name, str) for name in names):
        raise ArgumentError(f"device must be a name such as 'cpu', or a list of them, not {device!r}")
    if out is not None:
        _native.build_file(folder, out, options, names, bool(emulate))
    else:
        _native.build(folder, options, names, bool(emulate))
