"""Views of each framework's tensors, and its streams. No framework is imported here."""

from __future__ import annotations

import functools
import sys
from typing import Any

from ._dlpack import dlpack_view
from ._view import DEFAULT_STREAM, LEGACY_STREAM, Stream, Tensor, View, unless_contiguous

_KINDS = {"f": "float", "i": "int", "u": "uint", "c": "complex"}
_TENSOR_TYPES = {("torch", "Tensor"), ("paddle", "Tensor"), ("cupy", "ndarray")}


def stream_handle(stream: Stream) -> int:
    if hasattr(stream, "stream_base"):  # Paddle
        stream = stream.stream_base
    for attribute in ("cuda_stream", "ptr"):  # PyTorch and Paddle; CuPy
        if hasattr(stream, attribute):
            stream = getattr(stream, attribute)
            break
    if hasattr(stream, "__cuda_stream__"):
        stream = stream.__cuda_stream__()[1]
    if not isinstance(stream, int):
        raise TypeError(f"stream must be a CUDA stream or its handle, not {type(stream).__name__}")
    return DEFAULT_STREAM if stream == LEGACY_STREAM else stream


@functools.cache
def _framework(tensor_type: type) -> str | None:
    """By ancestry, so that a user's subclass belongs to its framework too."""
    for ancestor in tensor_type.__mro__:
        package = ancestor.__module__.partition(".")[0]
        if (package, ancestor.__name__) in _TENSOR_TYPES:
            return package
    return None


def torch_stream(device: int) -> int:
    # The public call builds a Stream object, which takes longer than a launch.
    handle: int = sys.modules["torch"]._C._cuda_getCurrentRawStream(device)
    return handle


@functools.cache
def _dtype_name(dtype: object) -> str:
    """torch.float16 and paddle.float16 are float16."""
    return str(dtype).rpartition(".")[2]


def _torch_view(tensor: Tensor) -> View:
    """Both protocols refuse tensors that require gradients, and take longer than a launch."""
    if not tensor.is_cuda:
        raise TypeError("is not on a GPU")
    return View(
        tensor.data_ptr(),
        _dtype_name(tensor.dtype),
        tuple(tensor.shape),
        None if tensor.is_contiguous() else tensor.stride(),
        torch_stream(tensor.get_device()),
    )


def _paddle_view(tensor: Tensor) -> View:
    """Paddle 2 speaks neither protocol, so its own methods serve for every version."""
    if not tensor.place.is_gpu_place():
        raise TypeError("is not on a GPU")
    stream = sys.modules["paddle"].device.current_stream(f"gpu:{tensor.place.gpu_device_id()}")
    return View(
        tensor.data_ptr() or 0,  # None where there is no memory
        _dtype_name(tensor.dtype),
        tuple(tensor.shape),
        None if tensor.is_contiguous() else tuple(tensor.get_strides()),
        stream_handle(stream),
    )


def _interface_dtype(tensor: Tensor, typestr: str) -> str:
    order, kind, size = typestr[0], typestr[1], int(typestr[2:])
    # The protocol cannot name bfloat16, so frameworks pass it off as some other two bytes.
    if size == 2 and "bfloat16" in str(getattr(tensor, "dtype", "")):
        return "bfloat16"
    if kind == "b":
        return "bool"
    return f"{_KINDS[kind]}{8 * size}" if kind in _KINDS and order != ">" else typestr


def _interface_view(tensor: Tensor, interface: dict[str, Any], stream: int | None) -> View:
    if interface.get("mask") is not None:
        raise TypeError("is masked")
    shape = tuple(interface["shape"])
    strides = interface.get("strides")
    if strides is not None:
        size = int(interface["typestr"][2:])
        if any(stride % size for stride in strides):
            raise TypeError("has strides that are not whole elements")
        strides = unless_contiguous(shape, [stride // size for stride in strides])
    if interface.get("stream") is not None:
        stream = stream_handle(interface["stream"])
    address, readonly = interface["data"]
    dtype = _interface_dtype(tensor, interface["typestr"])
    return View(address, dtype, shape, strides, stream, readonly)


def view_of(tensor: Tensor, stream: int | None) -> View:
    """`stream` is where the tensor will be used, if that is settled.

    A TypeError's text continues a sentence that begins with the tensor's name.
    """
    tensor_type: type = type(tensor)
    framework = _framework(tensor_type)
    if framework == "torch":
        return _torch_view(tensor)
    if framework == "paddle":
        return _paddle_view(tensor)
    current = None
    if framework == "cupy":
        current = stream_handle(sys.modules["cupy"].cuda.get_current_stream())
    interface = getattr(tensor, "__cuda_array_interface__", None)
    if interface is not None:
        return _interface_view(tensor, interface, current)
    if hasattr(tensor, "__dlpack__"):
        return dlpack_view(tensor, (current or DEFAULT_STREAM) if stream is None else stream)
    raise TypeError(f"must be a GPU tensor, not {tensor_type.__name__}")
