"""The callables of a level-3 worker. Equal ones share a slot in its processes, whatever their handles."""

import hashlib
import itertools
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cloudpickle  # type: ignore[import-untyped]

from ..callables import ChipCallable
from ..chip_worker import CallableHandle
from .node import Node
from .processes import Process, gather
from .sub_server import SubFunction

MAX_REGISTERED_CALLABLE_IDS = 64
CHIP, PYTHON = "LOCAL_CHIP", "LOCAL_PYTHON"


@dataclass(frozen=True, kw_only=True)
class NodeHandle(CallableHandle):
    digest: bytes
    kind: str
    target_namespace: str

    @property
    def hashid(self) -> str:
        return f"sha256:{self.digest.hex()}"

    @property
    def _handle_id(self) -> int:
        return self.slot_id


@dataclass(frozen=True)
class Entry:
    slot: int
    name: str
    target: ChipCallable | SubFunction
    sent: ChipCallable | bytes  # To a process that is running.

    def processes(self, node: Node) -> Sequence[Process]:
        return node.chips if isinstance(self.target, ChipCallable) else node.subs

    def load(self, node: Node) -> None:
        try:
            gather(process.call("load", self.slot, self.sent) for process in self.processes(node))
        except Exception:
            self.unload(node)
            raise

    def unload(self, node: Node) -> None:
        for process in self.processes(node):
            process.call("unload", self.slot)


def _chip_digest(chip: ChipCallable) -> bytes:
    """A callable only names its sources, which may have been written again since."""
    digest = hashlib.sha256(repr(chip).encode())
    for source in chip.sources():
        digest.update(Path(source.path).read_bytes())
    return digest.digest()


class Registry:
    """Any thread may use it."""

    def __init__(self, has_chips: bool, has_subs: bool) -> None:
        self._has_chips, self._has_subs = has_chips, has_subs
        self._entries: dict[bytes, Entry] = {}  # By digest.
        self._handles: set[NodeHandle] = set()
        self._slots = itertools.count()
        self._lock = threading.Lock()

    def add(self, target: ChipCallable | SubFunction, node: Node | None) -> NodeHandle:
        """A node that is running loads it at once."""
        if isinstance(target, ChipCallable):
            handle = NodeHandle(digest=_chip_digest(target), kind="CHIP_CALLABLE", target_namespace=CHIP)
            entry = Entry(next(self._slots), target.func_name, target, target)
        elif callable(target):
            pickled = cloudpickle.dumps(target)
            digest = hashlib.sha256(pickled).digest()
            handle = NodeHandle(digest=digest, kind="PYTHON_SERIALIZED", target_namespace=PYTHON)
            entry = Entry(next(self._slots), getattr(target, "__name__", "function"), target, pickled)
        else:
            raise TypeError(f"what is registered must be callable, or a ChipCallable, not {target!r}")
        with self._lock:
            if handle.digest not in self._entries:
                if len(self._entries) == MAX_REGISTERED_CALLABLE_IDS:
                    limit = f"MAX_REGISTERED_CALLABLE_IDS ({MAX_REGISTERED_CALLABLE_IDS})"
                    raise RuntimeError(f"the worker holds {limit} callables already; unregister one")
                if node is not None:
                    self._require_target(entry)
                    entry.load(node)
                self._entries[handle.digest] = entry
            self._handles.add(handle)
        return handle

    def remove(self, handle: NodeHandle) -> Entry | None:
        """Gives the entry if this was its last handle."""
        with self._lock:
            self.find(handle, "unregister")
            self._handles.remove(handle)
            if any(other.digest == handle.digest for other in self._handles):
                return None
            return self._entries.pop(handle.digest)

    def find(self, handle: NodeHandle, api: str, namespace: str | None = None) -> Entry:
        if not isinstance(handle, NodeHandle):
            raise TypeError(f"{api} expects a CallableHandle returned by Worker.register, at level 3")
        if handle not in self._handles:
            raise KeyError(
                f"{api}: the handle {handle.hashid} is not live, or does not belong to this Worker"
            )
        if namespace not in (None, handle.target_namespace):
            raise TypeError(f"{api} cannot run {handle.target_namespace}; expected {namespace}")
        return self._entries[handle.digest]

    def functions(self) -> dict[int, SubFunction]:
        entries = self._entries.values()
        return {entry.slot: entry.target for entry in entries if not isinstance(entry.target, ChipCallable)}

    def require_targets(self) -> None:
        for entry in self._entries.values():
            self._require_target(entry)

    def load_chips(self, node: Node) -> None:
        for entry in self._entries.values():
            if isinstance(entry.target, ChipCallable):
                entry.load(node)

    def _require_target(self, entry: Entry) -> None:
        is_chip = isinstance(entry.target, ChipCallable)
        nowhere = f"'{entry.name}' has no eligible dispatch target"
        if is_chip and not self._has_chips:
            raise ValueError(f"{nowhere} (needs a chip device (device_ids))")
        if not is_chip and not self._has_subs:
            raise ValueError(f"{nowhere} (needs a SUB or next-level child); set num_sub_workers")
