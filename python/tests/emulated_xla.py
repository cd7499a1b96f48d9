"""A stand-in for XLA's GPU runtime: it runs the one FFI call of a lowered function on arrays of emulated_cupy.

JAX's CUDA plugin needs the CUDA runtime, which the emulated driver cannot carry. Each struct of XLA's C API is written
here as 8-byte words, which start with its size and its extensions.
"""

import ctypes
import re
from pathlib import Path

import emulated_cupy as cupy
import jax

from dynjit import _jax

_Words = ctypes.POINTER(ctypes.c_uint64)
_Function = ctypes.CFUNCTYPE(ctypes.c_void_p, _Words)
_METADATA_EXTENSION, _EXECUTE_STAGE, _STRING_ATTRIBUTE = 1, 3, 4
_DTYPES = {"f32": "float32", "f64": "float64", "ui8": "uint8"}
COMMAND_BUFFER_COMPATIBLE = 1


class Call:
    def __init__(self, module_text):
        (line,) = (line for line in module_text.splitlines() if "custom_call @dynjit" in line)
        self.target = re.search(r"@(\w+)", line)[1]
        self._handler = _Function(cupy.capsule_pointer(_jax._handlers()[self.target, "CUDA"], None))
        self._attributes = dict(re.findall(r'(\w+) = "([^"]*)"', re.search(r"backend_config = \{(.*?)\}", line)[1]))
        self._result_types = re.findall(r"tensor<(.*)x(\w+)>", line.rpartition("->")[2].replace(",", "\n"))
        self._kept = []
        self.borrowed = []
        self.returned = []

    def traits(self):
        metadata = (ctypes.c_uint64 * 8)()
        self._handler(ctypes.cast(self._words(0, self._words(0, _METADATA_EXTENSION, 0, self._keep(metadata))), _Words))
        return metadata[4] & 0xFFFFFFFF

    def new_results(self, batch=None):
        """`batch` stands for a symbolic extent."""
        return [
            cupy.empty([batch if n == "?" else int(n) for n in shape.split("x")], _DTYPES[dtype])
            for shape, dtype in self._result_types
        ]

    def run(self, inputs, results):
        self._error = None
        names, values = (self._words(*map(self._text, texts)) for texts in zip(*self._attributes.items(), strict=True))
        types = self._keep((ctypes.c_int * len(self._attributes))(*[_STRING_ATTRIBUTE] * len(self._attributes)))
        attributes = (0, 0, len(self._attributes), types, names, values)
        arrays = (*self._buffers(inputs), *self._buffers(results))
        if self._handler(
            ctypes.cast(self._words(0, 0, self._api(), 0, _EXECUTE_STAGE, *arrays, *attributes, 0), _Words)
        ):
            raise RuntimeError(self._error)

    def _keep(self, value):
        self._kept.append(value)
        return ctypes.cast(value, ctypes.c_void_p).value

    def _words(self, *values):
        return self._keep((ctypes.c_uint64 * len(values))(*values))

    def _text(self, text):
        return self._words(self._keep(ctypes.create_string_buffer(text.encode())), len(text))

    def _buffers(self, arrays):
        buffers = (self._words(0, 0, 0, x.data.ptr, len(x.shape), self._words(*x.shape)) for x in arrays)
        return 0, 0, len(arrays), 0, self._words(*buffers)

    def _api(self):
        header = Path(jax.ffi.include_dir(), "xla/ffi/api/c_api.h").read_text()
        names = re.findall(r"_XLA_FFI_API_STRUCT_FIELD\(XLA_FFI_(\w+)\)", header)
        functions = (getattr(self, f"_{name.lower()}", None) for name in names)
        return self._words(*[0] * 6, *(self._keep(_Function(f)) if f else 0 for f in functions))

    def _error_create(self, words):
        self._error = ctypes.string_at(words[2]).decode()
        return 1

    def _stream_get(self, words):
        words[3] = cupy.current.stream.value

    def _deviceordinal_get(self, words):
        words[3] = cupy.current.device

    def _devicememory_allocate(self, words):
        words[5] = cupy.empty(words[3], "uint8").data.ptr
        self.borrowed.append((words[3], words[5]))

    def _devicememory_free(self, words):
        self.returned.append((words[3], words[4]))
