"""A stand-in for the few parts of CuPy that dynjit uses, on the memory and streams of the emulated driver.

CuPy itself needs the CUDA runtime, which the emulated driver cannot carry.
"""

import contextlib
import ctypes
import os
from ctypes import byref, c_int32, c_size_t, c_uint64, c_void_p
from types import SimpleNamespace

import numpy as np

_driver = ctypes.CDLL(os.environ["DYNJIT_DRIVER_LIBRARY"])
capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
current = SimpleNamespace(device=0, stream=None)
counts = SimpleNamespace(transfers=0)
made_empty = []


def call(name, *arguments):
    status = getattr(_driver, name)(*arguments)
    assert status == 0, f"{name} gave {status}"


def new_handle(name, *arguments):
    handle = c_void_p()
    call(name, byref(handle), *arguments)
    return handle


def new_stream():
    non_blocking = 1
    return new_handle("cuStreamCreate", non_blocking)


@contextlib.contextmanager
def _device(ordinal):
    call("cuInit", 0)
    call("cuCtxPushCurrent_v2", new_handle("cuDevicePrimaryCtxRetain", ordinal))
    before, current.device = current.device, ordinal
    try:
        yield
    finally:
        current.device = before
        new_handle("cuCtxPopCurrent_v2")


def _is_capturing():
    status = c_int32()
    call("cuStreamIsCapturing", current.stream, byref(status))
    return status.value != 0


cuda = SimpleNamespace(
    Device=_device,
    get_current_stream=lambda: SimpleNamespace(
        ptr=current.stream.value if current.stream else 0, is_capturing=_is_capturing
    ),
)


@contextlib.contextmanager
def captured():
    """Captures the current stream in the strictest mode, and gives a function that replays the graph."""
    graph = c_void_p()
    call("cuStreamBeginCapture_v2", current.stream, 0)
    yield lambda: call("cuGraphLaunch", new_handle("cuGraphInstantiateWithFlags", graph, c_uint64(0)), current.stream)
    call("cuStreamEndCapture", current.stream, byref(graph))


def free_bytes():
    free = c_size_t()
    call("cuMemGetInfo_v2", byref(free), byref(c_size_t()))
    return free.value


def was_written(array):
    """The emulated driver fills memory that nothing wrote with 0xff."""
    return (array.get().view("uint8") != 0xFF).any()


class _Allocation:
    """Device memory, with a host array of the same size on which NumPy works out the views."""

    def __init__(self, values):
        self.host = np.array(values, order="C")
        self.device = current.device
        self.address = c_uint64()
        call("cuMemAlloc_v2", byref(self.address), c_size_t(max(self.host.nbytes, 1)))

    def transfer(self, upload):
        """Waits for the current stream only, so work on any other is missed."""
        counts.transfers += 1
        host, size = c_void_p(self.host.ctypes.data), c_size_t(self.host.nbytes)
        if upload:
            call("cuMemcpyHtoDAsync_v2", self.address, host, size, current.stream)
        else:
            call("cuMemcpyDtoHAsync_v2", host, self.address, size, current.stream)
        call("cuStreamSynchronize", current.stream)


class _TensorStart(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("device_type", c_int32), ("device_id", c_int32))


class ndarray:
    def __init__(self, allocation, view):
        self._allocation, self._view = allocation, view
        self.shape, self.strides, self.dtype, self.itemsize = view.shape, view.strides, view.dtype, view.itemsize
        self.device = SimpleNamespace(id=allocation.device)
        self.data = SimpleNamespace(ptr=allocation.address.value + view.ctypes.data - allocation.host.ctypes.data)

    def get(self):
        self._allocation.transfer(upload=False)
        return self._view.copy()

    def copy(self, order):
        return asarray(self.get())

    def reshape(self, shape):
        view = self._view.reshape(shape)
        is_view = view.size == 0 or np.may_share_memory(view, self._view)
        return ndarray(self._allocation, view) if is_view else asarray(self.get().reshape(shape))

    def __getitem__(self, index):
        return ndarray(self._allocation, self._view[index])

    def __setitem__(self, index, values):
        self.get()
        self._view[index] = values.get()
        self._allocation.transfer(upload=True)

    def __dlpack_device__(self):
        return 2, self.device.id

    def __dlpack__(self, *, stream):
        assert stream == -1
        capsule = self._view.__dlpack__()
        tensor = _TensorStart.from_address(capsule_pointer(capsule, b"dltensor"))
        tensor.data, (tensor.device_type, tensor.device_id) = self.data.ptr, self.__dlpack_device__()
        return capsule


def empty(shape, dtype):
    allocation = _Allocation(np.empty(shape, dtype))
    made_empty.append(ndarray(allocation, allocation.host))
    return made_empty[-1]


def asarray(values, dtype=None):
    allocation = _Allocation(np.asarray(values, dtype))
    allocation.transfer(upload=True)
    return ndarray(allocation, allocation.host)


def broadcast_to(array, shape):
    strides = np.broadcast_to(array._view, shape).strides
    return ndarray(array._allocation, np.lib.stride_tricks.as_strided(array._view, shape, strides))
