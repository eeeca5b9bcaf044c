"""FusedAdam beside torch's own optimizers."""

import copy
import io

import pytest

torch = pytest.importorskip("torch", reason="needs a GPU and PyTorch")
pytestmark = pytest.mark.gpu

SHAPES = [(33, 65), (1,), (4099,), (), (0,)]


def make_params(dtype=torch.float32, shapes=SHAPES):
    torch.manual_seed(0)
    return [torch.nn.Parameter(torch.randn(shape, device="cuda").to(dtype)) for shape in shapes]


def give_gradients(params, seed):
    """The values are exact in every dtype."""
    torch.manual_seed(seed)
    for param in params:
        param.grad = (torch.randint(-64, 64, param.shape, device="cuda") / 32).to(param.dtype)


def train(optimizer, params, steps):
    for step in steps:
        give_gradients(params, step)
        optimizer.step()


def assert_same(ours, theirs):
    torch.testing.assert_close(list(ours), list(theirs), rtol=1e-5, atol=1e-5)


def through_a_file(state):
    file = io.BytesIO()
    torch.save(state, file)
    file.seek(0)
    return torch.load(file, map_location="cpu")


@pytest.mark.parametrize("decoupled", [True, False])
@pytest.mark.parametrize("options", [{}, {"amsgrad": True}, {"maximize": True}], ids=str)
def test_options(fused_adam, decoupled, options):
    ours, theirs = make_params(), make_params()
    options = {"lr": 0.01, "betas": (0.8, 0.9), "weight_decay": 0.1, **options}
    train(fused_adam(ours, adam_w_mode=decoupled, **options), ours, range(10))
    train(
        (torch.optim.AdamW if decoupled else torch.optim.Adam)(theirs, **options), theirs, range(10)
    )
    assert_same(ours, theirs)


def test_groups_schedules_and_missing_gradients(fused_adam):
    def run(optimizer_type):
        params = make_params()
        groups = [{"params": params[:2], "lr": 0.1}, {"params": params[2:3], "weight_decay": 0.5}]
        optimizer = optimizer_type(groups, lr=0.01)
        schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.9)
        for step in range(12):
            give_gradients(params, step)
            params[step % 3].grad = None
            if step == 8:
                optimizer.add_param_group({"params": params[3:], "eps": 0.1})
            optimizer.step()
            if step < 8:
                schedule.step()
        return params + [optimizer.state[param]["step"].cuda() for param in params]

    assert_same(run(fused_adam), run(torch.optim.AdamW))


@pytest.mark.filterwarnings("ignore:optimizer contains a parameter group with duplicate")
def test_a_parameter_listed_twice_is_updated_once(fused_adam):
    ours, theirs = make_params(), make_params()
    train(fused_adam(ours + ours, lr=0.1), ours, range(3))
    train(torch.optim.AdamW(theirs, lr=0.1), theirs, range(3))
    assert_same(ours, theirs)


def test_more_tensors_than_one_launch_takes(fused_adam):
    ours, theirs = (make_params(shapes=[(size,) for size in range(1, 1100)]) for _ in range(2))
    train(fused_adam(ours, lr=0.1), ours, range(2))
    train(torch.optim.AdamW(theirs, lr=0.1), theirs, range(2))
    assert_same(ours, theirs)


@pytest.mark.parametrize("carry", [through_a_file, copy.deepcopy])
def test_state_passes_to_torch_and_back(fused_adam, carry):
    ours, theirs, state = make_params(), make_params(), None
    for turn, optimizer_type in enumerate([torch.optim.AdamW, fused_adam] * 2):
        optimizer = optimizer_type(ours, lr=0.5 if state else 0.02)
        if state:
            optimizer.load_state_dict(state)
        train(optimizer, ours, range(3 * turn, 3 * turn + 3))
        state = carry(optimizer.state_dict())
    train(torch.optim.AdamW(theirs, lr=0.02), theirs, range(12))
    assert_same(ours, theirs)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_master_weights_keep_float32_across_a_checkpoint(fused_adam, dtype):
    ours = make_params(dtype)
    theirs = [torch.nn.Parameter(param.detach().float()) for param in ours]
    first, second = fused_adam(ours, master_weights=True), fused_adam(ours)
    train(first, ours, range(5))
    second.load_state_dict(through_a_file(first.state_dict()))
    train(second, ours, range(5, 10))
    train(torch.optim.AdamW(theirs), theirs, range(10))

    masters = [second.state[param]["master_param"] for param in ours]
    assert_same(masters, theirs)
    assert all(torch.equal(param, master.to(dtype)) for param, master in zip(ours, masters))


def test_tensors_may_be_swapped_between_steps(fused_adam):
    def run(optimizer_type):
        params = make_params()
        optimizer = optimizer_type(params, lr=0.1)
        kept_from_the_start = optimizer.state
        train(optimizer, params, range(2))
        params[0].data = params[0].data.clone()
        train(optimizer, params, range(2))
        optimizer.state[params[2]]["exp_avg"] = torch.ones_like(params[2])
        train(optimizer, params, range(2))
        for value in optimizer.state[params[2]].values():
            value.data = value.data.clone() * 2
        train(optimizer, params, range(2))
        kept_from_the_start.clear()
        train(optimizer, params, range(2))
        params, optimizer = copy.deepcopy((params, optimizer))
        train(optimizer, params, range(2))
        return params

    assert_same(run(fused_adam), run(torch.optim.AdamW))


def test_channels_last_with_contiguous_gradients(fused_adam):
    (theirs,) = make_params(shapes=[(4, 3, 5, 5)])
    ours = torch.nn.Parameter(theirs.detach().to(memory_format=torch.channels_last))
    train(fused_adam([ours], lr=0.1), [ours], range(3))
    train(torch.optim.AdamW([theirs], lr=0.1), [theirs], range(3))
    assert_same([ours], [theirs])


def test_grad_scaler_unscales_and_skips_overflows(fused_adam):
    def run(optimizer_type):
        params, scaler = make_params(), torch.amp.GradScaler()
        optimizer = optimizer_type(params, lr=0.1, eps=1.0)
        for factor in (1, float("inf"), 2, 3):
            optimizer.zero_grad()
            scaler.scale(factor * sum(param.square().sum() for param in params)).backward()
            scaler.step(optimizer)
            scaler.update()
        return params

    assert_same(run(fused_adam), run(torch.optim.AdamW))


def test_a_graph_counts_steps_and_follows_a_tensor_lr(fused_adam):
    ours, theirs, lr = make_params(), make_params(), torch.tensor(0.1, device="cuda")
    optimizer, reference = fused_adam(ours, lr=lr), torch.optim.AdamW(theirs, lr=0.1)
    train(optimizer, ours, [0])
    train(reference, theirs, [0])
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        optimizer.step()
    for rate in (0.05, 0.02, 0.01):
        lr.fill_(rate)
        graph.replay()
        reference.param_groups[0]["lr"] = rate
        reference.step()
    assert_same(ours, theirs)


def test_what_it_cannot_update_is_refused(fused_adam):
    on_cpu, sparse = torch.nn.Parameter(torch.ones(3)), make_params()[0]
    on_cpu.grad, sparse.grad = torch.ones(3), torch.ones_like(sparse).to_sparse()
    with pytest.raises(TypeError, match="on a GPU, not torch.float32 on cpu"):
        fused_adam([on_cpu]).step()
    with pytest.raises(RuntimeError, match="sparse gradients"):
        fused_adam([sparse]).step()
    with pytest.raises(ValueError, match="betas"):
        fused_adam([sparse], betas=(0.9, 1.0))


class LanguageModel(torch.nn.Module):
    CONTEXT, WIDTH, BYTES = 64, 128, 256

    def __init__(self):
        super().__init__()
        self.tokens = torch.nn.Embedding(self.BYTES, self.WIDTH)
        self.positions = torch.nn.Parameter(torch.zeros(self.CONTEXT, self.WIDTH))
        layer = torch.nn.TransformerEncoderLayer(
            self.WIDTH, 4, 4 * self.WIDTH, dropout=0, activation="gelu", batch_first=True
        )
        self.layers = torch.nn.TransformerEncoder(layer, 2)
        self.head = torch.nn.Linear(self.WIDTH, self.BYTES)

    def forward(self, text):
        mask = torch.nn.Transformer.generate_square_subsequent_mask(self.CONTEXT, device="cuda")
        hidden = self.layers(self.tokens(text[:, :-1]) + self.positions, mask, is_causal=True)
        return torch.nn.functional.cross_entropy(self.head(hidden).transpose(1, 2), text[:, 1:])


def test_100_steps_of_a_transformer_track_adamw(fused_adam, request):
    text = torch.tensor(list((request.config.rootpath / "LICENSE").read_bytes()), device="cuda")
    windows = text.unfold(0, LanguageModel.CONTEXT + 1, 1)

    def run(optimizer_type):
        torch.manual_seed(0)
        model = LanguageModel().cuda()
        optimizer = optimizer_type(model.parameters(), lr=1e-3, weight_decay=0.1)

        def closure():
            optimizer.zero_grad()
            loss = model(windows[torch.randint(len(windows), (16,))])
            loss.backward()
            return loss.detach()

        losses = torch.stack([optimizer.step(closure) for _ in range(100)])
        return losses, torch.nn.utils.parameters_to_vector(model.parameters()).detach()

    (losses, weights), (their_losses, their_weights) = run(fused_adam), run(torch.optim.AdamW)
    gap = (losses - their_losses).abs().max()
    drift = (weights - their_weights).norm() / weights.norm()
    print(f"loss {losses[0]:.3f} to {losses[-1]:.3f}; gap {gap:.1e}; drift {drift:.1e}")
    assert losses[-1] < losses[0] / 2
    assert gap < 1e-3
    assert drift < 1e-3
