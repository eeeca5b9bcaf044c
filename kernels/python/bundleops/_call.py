"""One call of an operator: checking its tensors against each other, and choosing its stream."""

from __future__ import annotations

import math
from typing import Any

from ._frameworks import stream_handle, view_of
from ._library import DTYPE_CODES, check, library
from ._view import Stream, Tensor, View

Dtypes = tuple[str, ...]

ANY = tuple(DTYPE_CODES)
FLOATS = ("float32", "float16", "bfloat16")
FLOAT32 = ("float32",)
INT8 = ("int8",)
INT32 = ("int32",)
INT64 = ("int64",)
FLAGS = ("bool", "uint8")


class Call:
    """Dimensions have names: the first tensor to use a name fixes its size for the others."""

    __slots__ = ("name", "sizes", "stream", "views")

    def __init__(self, name: str, stream: Stream = None) -> None:
        self.name = name
        self.sizes: dict[str, int] = {}
        self.stream = None if stream is None else stream_handle(stream)
        self.views: list[View] = []

    def error(self, problem: str) -> ValueError:
        return ValueError(f"{self.name}: {problem}")

    def strided(self, name: str, tensor: Tensor, dtypes: Dtypes, written: bool = False) -> View:
        try:
            view = view_of(tensor, self.stream)
        except TypeError as error:
            raise TypeError(f"{self.name}: {name} {error}") from None
        if view.dtype not in dtypes:
            raise TypeError(f"{self.name}: {name} must be {' or '.join(dtypes)}, not {view.dtype}")
        if written and view.readonly:
            raise self.error(f"{name} is read-only")
        if self.stream is None:
            self.stream = view.stream
        self.views.append(view)
        return view

    def tensor(
        self,
        name: str,
        tensor: Tensor,
        dtypes: Dtypes,
        dims: tuple[str, ...] | None = None,
        written: bool = False,
    ) -> View:
        view = self.strided(name, tensor, dtypes, written)
        if view.strides is not None:
            raise self.error(f"{name} must be contiguous, but has strides {view.strides}")
        if dims is not None:
            self.match(name, view.shape, dims)
        return view

    def optional(
        self,
        name: str,
        tensor: Tensor | None,
        dtypes: Dtypes,
        dims: tuple[str, ...],
        written: bool = False,
    ) -> int | None:
        return None if tensor is None else self.tensor(name, tensor, dtypes, dims, written).address

    def single(
        self, name: str, tensor: Tensor | None, dtypes: Dtypes, written: bool = False
    ) -> int | None:
        """An optional tensor with one element, in any shape."""
        if tensor is None:
            return None
        view = self.tensor(name, tensor, dtypes, None, written)
        if math.prod(view.shape) != 1:
            raise self.error(f"{name} must have one element, but has shape {view.shape}")
        return view.address

    def match(self, name: str, shape: tuple[int, ...], dims: tuple[str, ...]) -> None:
        if len(shape) != len(dims) or shape != tuple(map(self.sizes.setdefault, dims, shape)):
            wanted = [f"{dim}={self.sizes[dim]}" if dim in self.sizes else dim for dim in dims]
            raise self.error(f"{name} must have shape ({', '.join(wanted)}), not {shape}")

    def expect(self, name: str, view: View, shape: tuple[int, ...]) -> None:
        if view.shape != shape:
            raise self.error(f"{name} must have shape {shape}, not {view.shape}")

    def run(self, *arguments: Any) -> None:
        for producer in {view.stream for view in self.views}:
            if producer is not None and producer != self.stream:
                check(library.bundleops_stream_wait(self.stream, producer))
        check(getattr(library, "bundleops_" + self.name)(*arguments, self.stream))


def code(view: View) -> int:
    return DTYPE_CODES[view.dtype]
