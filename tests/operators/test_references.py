"""The CPU references, which everything on the GPU is judged by, against values worked out apart."""

import ctypes
import math
import struct
from ctypes import byref, c_double, c_int32, c_int64, c_size_t, c_void_p

import pytest

FLOAT16, BFLOAT16 = 1, 2
NAN, INF = math.nan, math.inf


def doubles(*values):
    return (c_double * len(values))(*values)


def blank(count):
    return doubles(*[-99] * count)


def c_value(value):
    """A float is a double, an int a size_t, and a tuple a pointer to a struct of such."""
    if isinstance(value, tuple):
        members = [ctypes.cast(m, c_void_p) if is_pointer(m) else c_value(m) for m in value]
        fields = [(f"member{i}", type(member)) for i, member in enumerate(members)]
        return byref(type("Struct", (ctypes.Structure,), {"_fields_": fields})(*members))
    if isinstance(value, (int, float)):
        return c_double(value) if isinstance(value, float) else c_size_t(value)
    return value


def is_pointer(value):
    return value is None or isinstance(value, ctypes.Array)


@pytest.fixture(scope="module")
def call(checks_library):
    library = ctypes.CDLL(str(checks_library))

    def invoke(name, *arguments, result=None):
        function = library[name]
        function.restype = result
        return function(*map(c_value, arguments))

    return invoke


def test_float16_rounds_as_python_does(call):
    exact = [struct.unpack("e", struct.pack("H", bits))[0] for bits in range(0x7C00)]
    for low, high in list(zip(exact, exact[1:]))[::7]:
        for value in (low, (low + high) / 2, -(low + 2 * high) / 3):
            (want,) = struct.unpack("e", struct.pack("e", value))
            assert call("element_round", FLOAT16, value, result=c_double) == want


@pytest.mark.parametrize(
    ("dtype", "value", "want"),
    [
        (FLOAT16, 65519.0, 65504),
        (FLOAT16, 65520.0, INF),
        (FLOAT16, -INF, -INF),
        (BFLOAT16, 257.0, 256),
        (BFLOAT16, 259.0, 260),
        (BFLOAT16, math.pi, 3.140625),
        (BFLOAT16, 1e39, INF),
    ],
)
def test_rounding_at_the_edges(call, dtype, value, want):
    assert call("element_round", dtype, value, result=c_double) == want


@pytest.mark.parametrize(
    ("got", "want", "agrees"),
    [
        (1.1, 1.0, True),
        (1.3, 1.0, False),
        (NAN, 1.0, False),
        (NAN, NAN, False),
        (1.0, INF, False),
        (-INF, -INF, True),
    ],
)
def test_comparison_never_passes_nan(call, got, want, agrees):
    assert call("element_agrees", got, want, 0.1, result=ctypes.c_bool) is agrees


@pytest.mark.parametrize(
    ("decoupled", "bias_correction", "weight", "mean"),
    [
        (1, 1, 2 * (1 - 0.1 * 0.5) - 0.1 * 3 / (3 + 1), 1.5),
        (0, 1, 2 - 0.1 * 4 / (4 + 1), 2),
        (1, 0, 2 * (1 - 0.1 * 0.5) - 0.1 * 1.5 / (1.5 + 1), 1.5),
    ],
)
def test_adam(call, decoupled, bias_correction, weight, mean):
    state = doubles(2), doubles(0), doubles(0), None, doubles(0), 1
    options = 0.1, 0.5, 0.75, 1.0, 0.5, 0.5, c_int32(decoupled), c_int32(bias_correction)
    call("adam_reference", state, doubles(6), options)
    assert [state[i][0] for i in (0, 1, 2, 4)] == pytest.approx([weight, mean, mean**2, 1])


def test_flatten_and_back(call):
    tensors = doubles(1, 2), doubles(), doubles(3)
    pointers, counts = (c_void_p * 3)(*map(ctypes.addressof, tensors)), (c_int64 * 3)(2, 0, 1)
    flat = blank(3)
    call("flatten_reference", flat, pointers, counts, 3)
    assert flat[:] == [1, 2, 3]
    call("unflatten_reference", pointers, doubles(4, 5, 6), counts, 3)
    assert [tensor[:] for tensor in tensors] == [[4, 5], [], [6]]


def test_int8(call):
    out, scales = blank(6), blank(2)
    halves = doubles(0.5), None, None
    call("quantize_reference", out, doubles(0.25, 0.75, -1.25, 99, -99, NAN), halves, 1, 6)
    assert out[:] == [0, 2, -2, 127, -127, 0]
    call("quantize_rows_reference", out, scales, doubles(-254, 100, 3, 0, 0, 0), 2, 3)
    assert (out[:], scales[:]) == ([-127, 50, 2, 0, 0, 0], [2, 0])
    every_axis = doubles(2), doubles(1, 10), doubles(1, 2, 3)
    call("dequantize_reference", out, doubles(1, 1, 1, -1, 1, 2), every_axis, 2, 3)
    assert out[:] == [2, 4, 6, -20, 40, 120]


def test_rotary(call):
    cos, sin = blank(4), blank(4)
    call("rotary_fill_reference", (cos, sin, 2, 4), 100.0, 2.0)
    assert sin[:] == pytest.approx([0, 0, math.sin(2), math.sin(0.2)])
    assert cos[:] == pytest.approx([1, 1, math.cos(2), math.cos(0.2)])

    quarter_and_half_turn = doubles(0, -1), doubles(1, 0), 1, 4
    for layout, want in enumerate([[-3, -2, 1, -4, 5], [-2, 1, -3, -4, 5]]):
        head = doubles(1, 2, 3, 4, 5)
        call("rotary_apply_reference", head, 0.0, quarter_and_half_turn, layout)
        assert head[:] == want


def test_padding(call):
    batch = doubles(1, 0, 2), 3, 2
    offsets, before, last = blank(4), blank(3), blank(3)
    call("padding_offsets_reference", offsets, before, batch)
    assert (offsets[:], before[:]) == ([0, 1, 1, 3], [0, 3, 3])
    call("last_tokens_reference", last, doubles(7, 8, 9), batch, 1)
    assert last[:] == [7, 0, 9]


def test_heads(call):
    batch, padded, packed = (doubles(1, 2), 2, 2), blank(8), blank(6)
    call("unpack_reference", padded, doubles(*range(1, 10)), batch, 2, 3, 1)
    assert padded[:] == [1, 0, 2, 0, 4, 7, 5, 8]
    call("pack_reference", packed, padded, batch, 2, 1)
    assert packed[:] == [1, 2, 4, 5, 7, 8]


def test_paged_int8_cache(call):
    rows, scale, page_table = blank(6), doubles(0.5), doubles(2, 0)
    cache = rows, scale, page_table, 3, 1, 2, 1, 2
    call("kv_cache_write_reference", cache, doubles(1, 2, 3, 4), doubles(1), (doubles(4), 1, 4))
    assert rows[:] == [4, 6, -99, -99, -99, 2]


def test_penalties(call):
    logits, sequence = doubles(4, -4, 4, 4), (doubles(0, 1, 2, 2, 9, 3), doubles(5), 1, 6)
    call("penalties_reference", logits, 4, sequence, 2.0, 0.25, 1.0)
    assert logits[:] == [2, -9.25, 0.5, 4]


@pytest.mark.parametrize(
    ("top_p", "temperature", "weights"),
    [
        (1.0, 1.0, [1, 4, 2, 2, 0, 0]),
        (0.5, 1.0, [0, 4, 2, 0, 0, 0]),
        (0.9, 0.5, [0, 16, 4, 4, 0, 0]),
        (0.0, 1.0, [0, 1, 0, 0, 0, 0]),
        (0.9, 0.0, [0, 1, 0, 0, 0, 0]),
    ],
)
def test_top_p(call, top_p, temperature, weights):
    probabilities, logits = blank(6), doubles(*map(math.log, [1, 4, 2, 2]), -INF, NAN)
    call("top_p_reference", probabilities, logits, 6, top_p, temperature)
    assert probabilities[:] == pytest.approx([weight / sum(weights) for weight in weights])


def test_advance_until_full(call):
    tokens, length, input_id, position = doubles(5, 0), doubles(1), blank(1), blank(1)
    for want in ([7, 1], [-3, -1]):
        call("advance_reference", input_id, position, (tokens, length, 0, 2), 7.0, 0, -3.0)
        assert (input_id[:] + position[:], tokens[:], length[:]) == (want, [5, 7], [2])


@pytest.mark.parametrize(
    ("length", "prompt_length", "max_length", "stops"),
    [
        (2, 0, 9.0, True),
        (2, 1, 9.0, False),
        (3, 0, 9.0, False),
        (3, 0, 3.0, True),
        (4, 0, 9.0, True),
    ],
)
def test_stop(call, length, prompt_length, max_length, stops):
    sequence = doubles(1, 2, 3, 4), doubles(length), prompt_length, 4
    arguments = sequence, max_length, doubles(1, 2, -1), 1, 3
    assert call("stop_reference", *arguments, result=ctypes.c_bool) is stops
