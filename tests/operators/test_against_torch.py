"""Every operator, through the Python module, against the same operation written in PyTorch."""

import importlib
import math

import pytest

torch = pytest.importorskip("torch", reason="needs a GPU and PyTorch")
cases = importlib.import_module("support.operator_cases")
pytestmark = pytest.mark.gpu

ALL = {**cases.STREAMING, **cases.SMALL}
MODEST, HUGE = 2**22, 2**31 + 2**26


@pytest.fixture
def large_gpu():
    if torch.cuda.get_device_properties().total_memory < 60e9:
        pytest.skip("needs a GPU with 60 GB")


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
@pytest.mark.parametrize("name", ALL)
def test_agrees(ops, name, dtype):
    case = ALL[name](ops, MODEST, dtype)
    case.ours()
    case.verify()


@pytest.mark.parametrize("name", ALL)
def test_agrees_when_replayed_from_a_graph(ops, name):
    case = ALL[name](ops, MODEST, torch.bfloat16)
    before = [output.clone() for output in case.outputs]
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.stream(side := torch.cuda.Stream()):
        side.wait_stream(torch.cuda.default_stream())
        graph.capture_begin()
        case.ours()
        graph.capture_end()
    torch.cuda.synchronize()
    assert all(map(torch.equal, before, case.outputs))
    graph.replay()
    case.verify()


@pytest.mark.parametrize("name", cases.STREAMING)
def test_agrees_past_2_to_the_31_elements(ops, large_gpu, name):
    case = cases.STREAMING[name](ops, HUGE, torch.bfloat16)
    case.ours()
    case.verify()


def test_one_tensor_past_2_to_the_31_elements(ops, fused_adam, large_gpu):
    param = torch.nn.Parameter(torch.zeros(HUGE + 3, dtype=torch.bfloat16, device="cuda"))
    param.grad = cases.integers(0, 2, HUGE + 3, dtype=torch.bfloat16).mul_(2).sub_(1)
    fused_adam([param], lr=0.5).step()
    assert torch.equal(param, param.grad * -0.5)

    flat = torch.zeros(HUGE + 4, dtype=torch.bfloat16, device="cuda")
    ops.flatten(flat, [param[:1], param])
    assert torch.equal(flat[1:], param)


def test_logits_past_2_to_the_31_elements(ops, large_gpu):
    batch = HUGE // cases.VOCABULARY
    logits = torch.zeros(batch, cases.VOCABULARY, dtype=torch.float16, device="cuda")
    tokens = cases.integers(0, cases.VOCABULARY, batch, 1, dtype=torch.int64)
    sampled = torch.zeros(batch, dtype=torch.int64, device="cuda")
    ops.apply_penalties(logits, tokens, cases.integers(1, 2, batch), presence=-50.0)
    ops.sample_top_p(sampled, logits, top_p=0.5, seed=1)
    assert torch.equal(sampled, tokens[:, 0])


def test_flatten_at_every_relative_alignment(ops):
    source = cases.integers(0, 256, 40_000, dtype=torch.uint8)
    parts = [source[start : start + size] for start in range(17) for size in (0, 1, 31, 33_001)]
    flat = torch.zeros(sum(map(len, parts)), dtype=torch.uint8, device="cuda")
    ops.flatten(flat, parts)
    assert torch.equal(flat, torch.cat(parts))
    copies = [torch.zeros_like(part) for part in parts]
    ops.unflatten(copies, flat)
    assert all(map(torch.equal, copies, parts))


def test_quantising_keeps_nan_visible(ops):
    x = torch.tensor([[1, math.nan, -1], [0, 0, 0], [127, 0.5, -1.5]], device="cuda")
    out, scales = torch.ones_like(x, dtype=torch.int8), cases.scales(3)
    ops.quantize_rows(out, scales, x)
    assert out.tolist() == [[0, 0, 0], [0, 0, 0], [127, 0, -2]]
    assert math.isnan(scales[0]) and scales[1:].tolist() == [0, 1]


def test_rotary_on_a_fused_qkv_with_given_frequencies(ops):
    cos, sin = cases.noise(2, 8, 2)
    ops.rotary_fill(cos, sin, frequencies=torch.tensor([math.pi, 0], device="cuda"))
    qkv = cases.noise(2, 3, 6, 5)
    want = qkv.clone()
    want[:, :, :4, [0, 2]] *= -1
    ops.rotary_apply(qkv[:, :, :4], torch.full((2, 3), 3, device="cuda"), cos, sin)
    torch.testing.assert_close(qkv, want)


def test_packed_split_and_merge_undo_each_other(ops):
    batch = cases.Ragged(3)
    qkv = cases.noise(len(batch.rows), 6, 10, dtype=torch.float16)
    parts = cases.noise(3, 3, 2, cases.LENGTH, 10, dtype=torch.float16)
    ops.split_qkv(*parts, qkv, batch.offsets)
    for part, want in zip(parts, qkv.chunk(3, 1)):
        merged = torch.zeros_like(want, memory_format=torch.contiguous_format)
        ops.merge_heads(merged, part, batch.offsets)
        assert torch.equal(merged, want)
        assert not part.transpose(1, 2)[~batch.mask()].any()


def test_paged_cache(ops):
    caches, inputs = torch.zeros(2, 3, 1, 2, 4, device="cuda"), cases.noise(2, 1, 1, 4, 4)
    table, lengths = torch.tensor([[2, 0]], device="cuda").int(), cases.integers(3, 4, 1)
    ops.kv_cache_write(*caches, *inputs, page_table=table, lengths=lengths)
    inputs[..., 3, :] = 0
    assert torch.equal(caches[:, [2, 0]].flatten(), inputs.flatten())


def test_wild_indices_on_the_gpu_stay_inside_their_arrays(ops):
    wild = torch.tensor([-(2**31), 2**31 - 1, -5, 2**30, 3], dtype=torch.int32, device="cuda")
    arena = torch.full((3, 4, 2, 6, 8), 7.0, device="cuda")
    out, x = arena[1], cases.noise(4, 2, 6, 8)
    ops.remove_padding(out, cases.noise(4, 5, 2, 6, 8), wild)
    ops.rebuild_padding(out, x[0], wild)
    ops.last_tokens(out, x, wild)
    ops.kv_cache_write(out, out, x, x, starts=wild[:4], lengths=wild[1:])
    ops.kv_cache_write(out, out, x, x, page_table=wild[:4, None])
    ops.rotary_apply(out.view(4, 12, 8), wild[:4].long(), *cases.noise(2, 3, 4))
    ops.apply_penalties(out.view(4, -1), wild.long().repeat(4, 1), wild[:4], presence=1.0)
    assert (arena[[0, 2]] == 7).all()

    offsets = torch.zeros(6, dtype=torch.int32, device="cuda")
    ops.padding_offsets(offsets, wild, 4)
    assert offsets.tolist() == [0, 0, 4, 4, 8, 11]
