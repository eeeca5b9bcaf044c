"""Top-p sampling against the distribution that a sort gives."""

import importlib
import math

import pytest

torch = pytest.importorskip("torch", reason="needs a GPU and PyTorch")
cases = importlib.import_module("support.operator_cases")
pytestmark = pytest.mark.gpu


def draw(ops, logits, **options):
    sampled = torch.full((len(logits),), -7, device="cuda")
    ops.sample_top_p(sampled, logits, **options)
    return sampled


def assert_chi_square(counts, expected):
    used = expected > 0
    statistic = ((counts - expected)[used] ** 2 / expected[used]).sum().item()
    freedom = used.sum().item() - 1
    assert statistic < freedom + 6 * math.sqrt(2 * freedom) + 10


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("vocabulary", [7, 1000, 50257, 128 * 1024])
@pytest.mark.parametrize(("top_p", "temperature"), [(1.0, 1.0), (0.9, 0.7), (0.3, 2.0)])
def test_distribution(ops, dtype, vocabulary, top_p, temperature):
    torch.manual_seed(vocabulary)
    row = 2 * cases.noise(vocabulary, dtype=dtype)
    logits = row.repeat(1024, 1)
    options = {"top_p": top_p, "temperature": temperature}
    drawn = torch.cat([draw(ops, logits, seed=seed, **options) for seed in range(64)])

    probabilities, tokens = cases.nucleus(row.double(), top_p, temperature)
    counts = drawn.bincount(minlength=vocabulary)[tokens].double()
    allowed, _ = cases.nucleus(row.double(), top_p + 1e-5, temperature)
    assert counts[allowed == 0].sum() == 0

    # Pooled by rank, for the shape of the tail, and by token, for any bias of position.
    probabilities /= probabilities.sum()
    by_rank = ((probabilities.cumsum(0) - probabilities) * 200).long().clamp(max=199)
    for pools in (by_rank, tokens % 32, tokens * 32 // vocabulary):
        assert_chi_square(pools.bincount(counts), pools.bincount(probabilities * len(drawn)))


def test_equal_logits_are_cut_by_index(ops):
    drawn = draw(ops, torch.zeros(4096, 10, device="cuda"), top_p=0.45, seed=0)
    assert drawn.unique().tolist() == [0, 1, 2, 3, 4]


def test_each_row_has_its_own_settings(ops):
    logits = cases.noise(300, 5000)
    top_p = torch.tensor([0, 1, 1e-9, 1.0], device="cuda").repeat(75)
    temperature = torch.tensor([1, 0, 1, 5.0], device="cuda").repeat(75)
    drawn = draw(ops, logits, top_p=top_p, temperature=temperature, seed=0)
    greedy = (drawn == logits.argmax(-1)).view(75, 4)
    assert greedy[:, :3].all() and not greedy[:, 3].all()


def test_nan_and_infinities(ops):
    nan, inf = math.nan, math.inf
    rows = [[nan, 1, -inf], [nan, -inf, nan], [5, nan, inf], [-3e38, 3e38, nan]]
    logits = torch.tensor(rows, device="cuda").repeat(100, 1)
    assert draw(ops, logits, top_p=0.99, seed=0).tolist() == [1, -1, 2, 1] * 100


def test_draws_repeat_until_the_seed_or_counter_changes(ops):
    logits, counters = cases.noise(64, 5000), cases.integers(0, 99, 64)
    first = draw(ops, logits, seed=1, counters=counters)
    assert torch.equal(first, draw(ops, logits, seed=1, counters=counters))
    assert (first == draw(ops, logits, seed=2, counters=counters)).sum() < 8
    assert (first == draw(ops, logits, seed=1, counters=counters + 1)).sum() < 8


def test_a_whole_decoding_step_replays_from_a_graph(ops):
    def generate(replayed):
        torch.manual_seed(0)
        model, logits = cases.noise(50, 50), cases.noise(8, 50)
        tokens = torch.zeros(8, 40, dtype=torch.int64, device="cuda")
        lengths, running = cases.integers(1, 2, 8), cases.integers(8, 9, 1)
        ids, finished = tokens[:, 0].clone(), torch.zeros(8, dtype=torch.bool, device="cuda")
        stops = torch.tensor([[7]], device="cuda")

        def step():
            torch.index_select(model, 0, ids, out=logits)
            ops.apply_penalties(logits, tokens, lengths, presence=1000.0)
            ops.sample_top_p(ids, logits, top_p=0.9, seed=5, counters=lengths)
            ops.advance(ids, tokens, lengths, ids, finished=finished)
            ops.detect_stop(finished, tokens, lengths, stops=stops, running=running)

        if replayed:
            with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
                step()
        for _ in range(40):
            graph.replay() if replayed else step()
        assert running.item() == 0
        return [row[:length] for row, length in zip(tokens.tolist(), lengths.tolist())]

    texts = generate(replayed=True)
    assert texts == generate(replayed=False)
    for text in texts:
        assert len(set(text)) == len(text) and 7 not in text[:-1]
        assert text[-1] == 7 or len(text) == 40
