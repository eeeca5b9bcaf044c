"""The C interface refuses bad arguments with a status and a message. Most need no GPU to refuse."""

import ctypes
import math
import threading
from ctypes import byref, c_int64, c_void_p

import pytest

OK, INVALID = 0, 1
F32, F16, INT8, INT32 = 0, 1, 3, 5
SOMEWHERE, ODD = 0x10000, 0x10001


@pytest.fixture
def c(ops):
    return ops._library


def adam_options(c, **changes):
    return c.CAdamOptions(**{"lr": 1, "beta1": 0.9, "beta2": 0.9, "grad_scale": 1, **changes})


def one_tensor(address, count):
    return (c_void_p * 1)(address), (c_int64 * 1)(count), 1


def bad_calls(c):
    """(operator, its arguments but the stream, part of the message)"""
    scales, one, zero = c.CScales(), c.CSetting(1), c.CSetting(0)
    full, empty_table = c.CPacking(None, 2, 3, 6), c.CRotaryTable(None, None, 0, 8)
    cache = c.CKvCache(pages=1, heads=1, page_size=4, head_dim=8, dtype=F16)
    return [
        ("adam_step", (None, None, adam_options(c)), "plan is NULL"),
        ("adam_step", (None, None, None), "options is NULL"),
        ("adam_step", (None, None, adam_options(c, lr=math.nan)), "lr is nan"),
        ("adam_step", (None, None, adam_options(c, beta2=1)), "beta2 is 1"),
        ("adam_step", (None, None, adam_options(c, grad_scale=0)), "use 1 for no scaling"),
        ("flatten", (SOMEWHERE, None, None, 1, F32), "tensors is NULL"),
        ("flatten", (SOMEWHERE, *one_tensor(SOMEWHERE, -1), F32), "negative size"),
        ("flatten", (SOMEWHERE, *one_tensor(ODD, 1), F32), "not aligned to its 4-byte"),
        ("unflatten", (None, None, None, 0, 77), "dtype 77 is unknown"),
        ("quantize", (None, SOMEWHERE, F32, scales, 1, 1), "out is NULL"),
        ("quantize", (None, None, INT8, scales, 1, 1), "not float32, float16 or bfloat16"),
        ("quantize", (None, None, F32, None, 1, 1), "scales is NULL"),
        ("quantize", (None, None, F32, scales, 2**40, 2**40), "over 2^48 elements"),
        ("quantize_rows", (None, None, None, F32, -1, -1), "negative size"),
        ("dequantize", (None, F32, None, F16, scales, 1, 1), "not int8 or int32"),
        ("rotary_fill", (None, 10.0, 1.0, None), "table is NULL"),
        ("rotary_fill", (empty_table, -1.0, 1.0, None), "base is -1"),
        ("rotary_fill", (c.CRotaryTable(None, None, 1, 7), 10.0, 1.0, None), "must be even"),
        ("rotary_apply", (None, F32, None, empty_table, 2, 1, 1, 8, 8), "layout 2"),
        ("rotary_apply", (None, F32, None, empty_table, 0, 1, 1, 4, 4), "head_dim is only 4"),
        ("rotary_apply", (None, F32, None, empty_table, 0, 1, 2, 8, 8), "token_stride is 8"),
        ("padding_offsets", (None, None, None, 2**16, 2**16, 0), "too many for int32"),
        ("remove_padding", (None, None, F32, None, 1), "packing is NULL"),
        ("rebuild_padding", (None, None, F32, c.CPacking(None, 2, 3, 5), 1), "6, not 5"),
        ("last_tokens", (None, None, F32, full, 1), "last is NULL"),
        ("split_qkv", (None, None, None, None, F32, full, 1, -1, 8), "negative size"),
        ("merge_heads", (ODD, None, F16, full, 1, 8), "not aligned to its 2-byte"),
        ("kv_cache_write", (None, None, None, F16, None, None, 1, 1), "cache is NULL"),
        ("kv_cache_write", (cache, None, None, F32, None, None, 1, 1), "int8 or have the dtype"),
        ("kv_cache_write", (cache, None, None, F16, None, None, 2, 1), "needs 2 pages"),
        ("apply_penalties", (None, F32, 9, None, one, zero, zero), "sequences is NULL"),
        ("apply_penalties", (None, F32, 9, None, zero, zero, zero), "repetition is 0"),
        ("sample_top_p", (None, None, F32, 1, 0, one, one, 0, None), "vocabulary is 0"),
        ("sample_top_p", (None, None, F32, 1, 9, c.CSetting(90), one, 0, None), "top_p is 90"),
        ("advance", (None, None, c.CSequences(batch=1, capacity=2**31), None, None, 0), "int32"),
        ("detect_stop", (None, None, c.CSequences(), None, None, 1, 1), "stops is NULL"),
    ]


def test_bad_arguments_are_refused_by_name(c):
    calls = bad_calls(c)
    assert {name for name, _, _ in calls} == set(c._operator_parameters()) - {"stream_wait"}
    for name, arguments, problem in calls:
        assert getattr(c.library, f"bundleops_{name}")(*arguments, None) == INVALID, problem
        message = c.library.bundleops_last_error().decode()
        assert message.startswith(f"bundleops_{name}: ") and problem in message


def test_a_refused_plan_is_null_and_may_be_destroyed(c):
    plan, tensor = c_void_p(SOMEWHERE), c.CAdamTensor(count=4)
    assert c.library.bundleops_adam_plan_create(byref(plan), byref(tensor), 1, F32, F32) == INVALID
    assert b"param is NULL" in c.library.bundleops_last_error()
    assert plan.value is None
    c.library.bundleops_adam_plan_destroy(plan)


def test_empty_arrays_need_no_pointers(c):
    library, nothing = c.library, c.CPacking(None, 0, 5, 0)
    assert library.bundleops_flatten(None, *one_tensor(None, 0), F32, None) == OK
    assert library.bundleops_dequantize(None, F16, None, INT32, c.CScales(), 0, 8, None) == OK
    assert library.bundleops_quantize_rows(None, None, None, F16, 0, 8, None) == OK
    assert library.bundleops_split_qkv(None, None, None, None, F16, nothing, 4, 2, 8, None) == OK
    assert library.bundleops_advance(None, None, c.CSequences(), None, None, 0, None) == OK


def test_each_thread_has_its_own_error(c):
    c.library.bundleops_flatten(None, None, None, 0, 77, None)
    other = threading.Thread(target=c.library.bundleops_flatten, args=(0, 0, 0, 0, 88, 0))
    other.start()
    other.join()
    assert b"dtype 77" in c.library.bundleops_last_error()


@pytest.mark.gpu
def test_host_memory_is_refused(c):
    host = ctypes.create_string_buffer(64)
    assert c.library.bundleops_quantize(host, host, F32, c.CScales(), 1, 4, None) == INVALID
    assert b"out is not in GPU memory" in c.library.bundleops_last_error()
