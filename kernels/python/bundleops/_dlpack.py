"""Reading a tensor through DLPack."""

from __future__ import annotations

import ctypes
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p

from ._view import LEGACY_STREAM, Tensor, View, unless_contiguous

_CUDA, _CUDA_MANAGED = 2, 13
_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}


class _DLTensor(ctypes.Structure):
    _fields_ = [
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("kind", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    ]


# A prototype of our own, since other modules share and retype those of ctypes.pythonapi.
_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _dtype_name(tensor: _DLTensor) -> str:
    kind = _KINDS.get(tensor.kind, "unknown")
    name = kind if kind == "bool" else f"{kind}{tensor.bits}"
    return name if tensor.lanes == 1 else f"{name}x{tensor.lanes}"


def dlpack_view(tensor: Tensor, stream: int) -> View:
    """The owner makes `stream` wait for the tensor. The capsule, only borrowed, frees itself."""
    if tensor.__dlpack_device__()[0] not in (_CUDA, _CUDA_MANAGED):
        raise TypeError("is not on a GPU")
    capsule = tensor.__dlpack__(stream=stream or LEGACY_STREAM)
    exported = _DLTensor.from_address(_capsule_pointer(capsule, b"dltensor"))
    shape = tuple(exported.shape[: exported.ndim])
    strides = exported.strides[: exported.ndim] if exported.strides else None
    return View(
        address=(exported.data or 0) + exported.byte_offset,
        dtype=_dtype_name(exported),
        shape=shape,
        strides=unless_contiguous(shape, strides) if strides else None,
        stream=stream,
        keepalive=capsule,
    )
