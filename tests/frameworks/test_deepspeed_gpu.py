"""The DeepSpeed wheel that bundle built, on a real GPU.

Install the wheel from `bundle build manifests/deepspeed.toml --wheels DIR` beside torch 2.11.0.
"""

import pytest

pytestmark = pytest.mark.gpu

SHAPES = [(1,), (257, 129), (1 << 20,)]
STEPS = 20


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch", reason="needs PyTorch")


@pytest.fixture(scope="module")
def deepspeed(torch):
    return pytest.importorskip("deepspeed", reason="needs the DeepSpeed wheel that bundle built")


def test_the_loader_returns_the_prebuilt_op(deepspeed, monkeypatch):
    builder = deepspeed.ops.op_builder.FusedAdamBuilder()
    monkeypatch.setattr(builder, "jit_load", lambda *_: pytest.fail("it compiles the op"))
    assert builder.load().__name__ == "deepspeed.ops.adam.fused_adam_op"


@pytest.mark.parametrize("decoupled", [True, False], ids=["AdamW", "Adam"])
def test_its_steps_match_torchs(torch, deepspeed, decoupled):
    torch.manual_seed(0)
    start = [torch.randn(shape, device="cuda") for shape in SHAPES]
    ours, theirs = ([each.clone().requires_grad_() for each in start] for _ in range(2))
    settings = {"lr": 1e-2, "betas": (0.9, 0.99), "eps": 1e-6, "weight_decay": 0.1}
    fused = deepspeed.ops.adam.FusedAdam(ours, adam_w_mode=decoupled, **settings)
    reference = (torch.optim.AdamW if decoupled else torch.optim.Adam)(theirs, **settings)

    for _ in range(STEPS):
        for mine, other in zip(ours, theirs):
            mine.grad = torch.randn_like(mine)
            other.grad = mine.grad.clone()
        fused.step()
        reference.step()

    for initial, mine, other in zip(start, ours, theirs):
        assert not torch.equal(mine, initial)
        torch.testing.assert_close(mine, other, rtol=1e-5, atol=1e-5)
