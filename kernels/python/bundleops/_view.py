"""What an operator needs to know about a tensor, whichever framework owns it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

# Anything on a GPU with __cuda_array_interface__ or __dlpack__.
Tensor = Any

# A cudaStream_t as an integer, or a framework's stream object.
Stream = Any

DEFAULT_STREAM = 0

# Both exchange protocols spell the default stream this way, as CUDA also does.
LEGACY_STREAM = 1


class View(NamedTuple):
    address: int
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None  # in elements; None when contiguous
    stream: int | None  # where the owner queues its work, if it says
    readonly: bool = False
    keepalive: object = None


def unless_contiguous(shape: Sequence[int], strides: Sequence[int]) -> tuple[int, ...] | None:
    if 0 in shape:
        return None
    expected = 1
    for size, stride in zip(reversed(shape), reversed(strides)):
        if size != 1 and stride != expected:
            return tuple(strides)
        expected *= size
    return None
