"""Stands in for PyTorch, as far as Triton's launcher and the example use it. It runs on any CUDA driver."""

import ctypes
from types import SimpleNamespace

import numpy
from numpy import float16, float32, int32

__all__ = ["cuda", "empty", "float16", "float32", "from_numpy", "full", "int32", "ones", "version"]

_driver = ctypes.CDLL("libcuda.so.1")


def _call(name, *arguments):
    if status := getattr(_driver, name)(*arguments):
        raise RuntimeError(f"{name} gave the error {status}")


def _result(kind, name, *arguments):
    result = kind()
    _call(name, ctypes.byref(result), *arguments)
    return result


_call("cuInit", 0)
_call("cuCtxSetCurrent", _result(ctypes.c_void_p, "cuDevicePrimaryCtxRetain", 0))
_MAJOR, _MINOR = 75, 76
_capability = tuple(_result(ctypes.c_int, "cuDeviceGetAttribute", it, 0).value for it in (_MAJOR, _MINOR))


class Tensor:
    """Always on the device."""

    def __init__(self, array):
        self._host = numpy.array(array, order="C")
        self._bytes = ctypes.c_size_t(array.nbytes)
        self._address = _result(ctypes.c_void_p, "cuMemAlloc_v2", self._bytes)
        self.dtype = array.dtype.name
        _call("cuMemcpyHtoD_v2", self._address, self._host.ctypes, self._bytes)

    def data_ptr(self):
        return self._address.value

    def cuda(self):
        return self

    def cpu(self):
        _call("cuMemcpyDtoH_v2", self._host.ctypes, self._address, self._bytes)
        return self._host.copy()


def full(shape, value, dtype=float32, device=None):
    return Tensor(numpy.full(shape, value, dtype))


def ones(*shape, **options):
    return full(shape, 1, **options)


def empty(*shape, **options):
    return full(shape, 0, **options)


from_numpy = Tensor
version = SimpleNamespace(hip=None)
cuda = SimpleNamespace(
    is_available=lambda: True,
    current_device=lambda: 0,
    set_device=lambda device: None,
    current_stream=lambda device: SimpleNamespace(cuda_stream=0),
    get_device_capability=lambda device: _capability,
    synchronize=lambda: _call("cuCtxSynchronize"),
)
