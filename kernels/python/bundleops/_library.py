"""bundleops.h, for ctypes."""

from __future__ import annotations

import os
from ctypes import (
    CDLL,
    POINTER,
    Structure,
    c_char_p,
    c_double,
    c_float,
    c_int,
    c_int32,
    c_int64,
    c_uint64,
    c_void_p,
)
from typing import Any

# A byte holds a flag, whatever its framework calls it.
DTYPE_CODES = {
    "float32": 0,
    "float16": 1,
    "bfloat16": 2,
    "int8": 3,
    "uint8": 4,
    "bool": 4,
    "int32": 5,
    "int64": 6,
}


class BundleopsError(RuntimeError):
    """CUDA refused or failed the work."""


_STATUS_ERRORS: dict[int, type[Exception]] = {1: ValueError, 2: MemoryError}


def _fields(**types: Any) -> list[tuple[str, Any]]:
    return list(types.items())


class CAdamTensor(Structure):
    _fields_ = _fields(
        param=c_void_p,
        master=c_void_p,
        exp_avg=c_void_p,
        exp_avg_sq=c_void_p,
        max_exp_avg_sq=c_void_p,
        step=c_void_p,
        count=c_int64,
    )


class CAdamOptions(Structure):
    _fields_ = _fields(
        lr=c_double,
        beta1=c_double,
        beta2=c_double,
        eps=c_double,
        weight_decay=c_double,
        grad_scale=c_double,
        decoupled=c_int32,
        bias_correction=c_int32,
        device_lr=c_void_p,
        loss_scale=c_void_p,
        skip=c_void_p,
    )


class CScales(Structure):
    _fields_ = _fields(tensor=c_void_p, row=c_void_p, column=c_void_p)


class CRotaryTable(Structure):
    _fields_ = _fields(cos=c_void_p, sin=c_void_p, positions=c_int64, rotary_dim=c_int64)


class CPacking(Structure):
    _fields_ = _fields(offsets=c_void_p, batch=c_int64, length=c_int64, tokens=c_int64)


class CKvCache(Structure):
    _fields_ = _fields(
        k=c_void_p,
        v=c_void_p,
        k_scales=c_void_p,
        v_scales=c_void_p,
        page_table=c_void_p,
        pages=c_int64,
        heads=c_int64,
        page_size=c_int64,
        head_dim=c_int64,
        pages_per_sequence=c_int64,
        dtype=c_int,
    )


class CSequences(Structure):
    _fields_ = _fields(
        tokens=c_void_p, lengths=c_void_p, prompt_lengths=c_void_p, batch=c_int64, capacity=c_int64
    )


class CSetting(Structure):
    _fields_ = _fields(value=c_float, per_sequence=c_void_p)


def _operator_parameters() -> dict[str, list[Any]]:
    """Each of these also takes a stream, last."""
    array, size, dtype, setting = c_void_p, c_int64, c_int, CSetting
    scales, table = POINTER(CScales), POINTER(CRotaryTable)
    packing, sequences = POINTER(CPacking), POINTER(CSequences)
    return {
        "stream_wait": [c_void_p],
        "adam_step": [c_void_p, array, POINTER(CAdamOptions)],
        "flatten": [array, array, array, size, dtype],
        "unflatten": [array, array, array, size, dtype],
        "quantize": [array, array, dtype, scales, size, size],
        "quantize_rows": [array, array, array, dtype, size, size],
        "dequantize": [array, dtype, array, dtype, scales, size, size],
        "rotary_fill": [table, c_double, c_double, array],
        "rotary_apply": [array, dtype, array, table, c_int, size, size, size, size],
        "padding_offsets": [array, array, array, size, size, size],
        "remove_padding": [array, array, dtype, packing, size],
        "rebuild_padding": [array, array, dtype, packing, size],
        "last_tokens": [array, array, dtype, packing, size],
        "split_qkv": [array, array, array, array, dtype, packing, size, size, size],
        "merge_heads": [array, array, dtype, packing, size, size],
        "kv_cache_write": [POINTER(CKvCache), array, array, dtype, array, array, size, size],
        "apply_penalties": [array, dtype, size, sequences, setting, setting, setting],
        "sample_top_p": [array, array, dtype, size, size, setting, setting, c_uint64, array],
        "advance": [array, array, sequences, array, array, c_int64],
        "detect_stop": [array, array, sequences, array, array, size, size],
    }


def _load() -> CDLL:
    path = os.environ.get("BUNDLEOPS_LIBRARY") or "libbundleops.so"
    try:
        loaded = CDLL(path)
    except OSError as error:
        raise ImportError(f"{error}; set BUNDLEOPS_LIBRARY to libbundleops.so's path") from error
    for name, parameters in _operator_parameters().items():
        getattr(loaded, f"bundleops_{name}").argtypes = [*parameters, c_void_p]
    loaded.bundleops_last_error.restype = c_char_p
    loaded.bundleops_adam_plan_create.argtypes = [c_void_p, c_void_p, c_int64, c_int, c_int]
    loaded.bundleops_adam_plan_destroy.argtypes = [c_void_p]
    loaded.bundleops_adam_plan_destroy.restype = None
    return loaded


library = _load()


def check(status: int) -> None:
    if status:
        raise _STATUS_ERRORS.get(status, BundleopsError)(library.bundleops_last_error().decode())
