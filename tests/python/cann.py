"""Another library in the process: it calls the emulated CANN, and exports its memory through DLPack."""

import ctypes
from ctypes import c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p

import numpy as np

import tilestitch as ts

TO_DEVICE, TO_HOST, ON_DEVICE = 1, 2, 3
NPU = 12


class ManagedTensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", ctypes.POINTER(c_int64)),
        ("strides", c_void_p),
        ("byte_offset", c_uint64),
        ("context", c_void_p),
        ("deleter", c_void_p),
    )


def tensor_in(capsule):
    pointer_of = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)
    return ManagedTensor.from_address(
        pointer_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    )


class NpuTensor:
    """Of float32. Neither it nor its memory is ever freed."""

    def __init__(self, address, shape, device_id=0):
        self.address, self.shape, self.bytes = address, shape, 4 * int(np.prod(shape))
        self._extents = (c_int64 * len(shape))(*shape)
        self._tensor = ManagedTensor(address, NPU, device_id, len(shape), 2, 32, 1, self._extents)
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))

    def __dlpack__(self, **_):
        make = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_char_p, c_void_p)
        return make(("PyCapsule_New", ctypes.pythonapi))(ctypes.addressof(self._tensor), b"dltensor", None)

    def __dlpack_device__(self):
        return NPU, self._tensor.device_id


class Cann:
    def __init__(self, chip):
        self._library = ctypes.CDLL(ts.PREFIX / "lib/tilestitch/emulator" / chip / "lib64/libruntime.so")
        self.call("rtSetDevice", 0)

    def call(self, name, *arguments):
        words = [c_uint64(value) if isinstance(value, int) else value for value in arguments]
        assert getattr(self._library, name)(*words) == 0

    def make(self, name, *arguments):
        handle = c_void_p()
        self.call(name, ctypes.byref(handle), *arguments)
        return handle.value

    def stream(self):
        return self.make("rtStreamCreate", 0)

    def tensor(self, values):
        tensor = NpuTensor(self.make("rtMalloc", values.nbytes, 2, 0), values.shape)
        self.call("rtMemcpy", tensor.address, tensor.bytes, values.ctypes.data, tensor.bytes, TO_DEVICE)
        return tensor

    def read(self, tensor):
        values = np.empty(tensor.shape, np.float32)
        self.call("rtMemcpy", values.ctypes.data, tensor.bytes, tensor.address, tensor.bytes, TO_HOST)
        return values

    def upload_later(self, to, values, stream):
        self.call("rtMemcpyAsync", to.address, to.bytes, values.ctypes.data, to.bytes, TO_DEVICE, stream)

    def copy_later(self, to, source, stream):
        self.call("rtMemcpyAsync", to.address, to.bytes, source.address, to.bytes, ON_DEVICE, stream)

    def hold(self, stream):
        """Gives the function that lets the stream go on."""
        word = self.tensor(np.zeros(2, np.float32))
        self.call("rtsValueWait", word.address, 1, 0, stream)
        return lambda: self.call("rtsValueWrite", word.address, 1, 0, self.stream())
