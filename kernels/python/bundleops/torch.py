"""A fused Adam for PyTorch that needs no compiler."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import torch

from ._call import Call
from ._frameworks import torch_stream
from .training import AdamOptions, AdamPlan, AdamTensor

Group = dict[str, Any]
State = dict[str, Any]

_DTYPES = {torch.float32: "float32", torch.float16: "float16", torch.bfloat16: "bfloat16"}
_MASTER = "master_param"


def _check_param(param: torch.Tensor) -> None:
    if not param.is_cuda or param.dtype not in _DTYPES:
        raise TypeError(
            "FusedAdam needs float32, float16 or bfloat16 parameters on a GPU, "
            f"not {param.dtype} on {param.device}"
        )
    if type(param.data) is not torch.Tensor:
        raise TypeError(f"FusedAdam cannot update a {type(param.data).__name__}")
    if torch.empty_like(param, device="meta").stride() != param.stride():
        raise ValueError("FusedAdam cannot update a parameter with gaps; make it contiguous")


def _laid_out_like(param: torch.Tensor, value: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """Returns `value`, copied if it differs from the parameter in device or order of elements."""
    if value.layout != torch.strided:
        raise RuntimeError("FusedAdam does not support sparse gradients")
    if value.shape != param.shape:
        raise ValueError(f"FusedAdam: {value.shape} does not fit a parameter of {param.shape}")
    if (value.dtype, value.device, value.stride()) == (dtype, param.device, param.stride()):
        return value
    return torch.empty_like(param, dtype=dtype).copy_(value)


def _in_memory_order(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.detach().as_strided((tensor.numel(),), (1,))


def _adam_tensor(param: torch.Tensor, state: State, group: Group) -> AdamTensor:
    """Completes the parameter's state, and puts it in float32 beside the parameter."""
    _check_param(param)
    step = state.get("step", 0)
    state["step"] = torch.as_tensor(step, dtype=torch.float32, device=param.device)
    names = ["exp_avg", "exp_avg_sq"] + (["max_exp_avg_sq"] if group["amsgrad"] else [])
    for name in names:
        if name not in state:
            state[name] = torch.zeros_like(param, dtype=torch.float32)
    if group["master_weights"] and param.dtype != torch.float32:
        state.setdefault(_MASTER, param.detach())
        names.append(_MASTER)
    else:
        state.pop(_MASTER, None)

    flat = {}
    for name in names:
        state[name] = _laid_out_like(param, state[name], torch.float32)
        flat["master" if name == _MASTER else name] = _in_memory_order(state[name])
    return AdamTensor(_in_memory_order(param), step=state["step"], **flat)


class _Bucket:
    """The parameters of one group that can share a plan."""

    def __init__(
        self, params: list[torch.Tensor], tensors: list[AdamTensor], grad_dtype: torch.dtype
    ) -> None:
        self.params = params
        self.strides = [param.stride() for param in params]
        self.grad_dtype = grad_dtype
        self.device = params[0].device
        self.plan = AdamPlan(tensors, _DTYPES[grad_dtype])

    def step(self, options: AdamOptions) -> None:
        # With thousands of small tensors this loop, not the GPU, sets the time of a step.
        dtype, addresses, copies = self.grad_dtype, [], []
        for param, strides in zip(self.params, self.strides):
            grad = param.grad
            if grad is None:
                addresses.append(0)
                continue
            if grad.dtype is not dtype or grad.is_sparse or grad.stride() != strides:
                grad = _laid_out_like(param, grad, dtype)
                copies.append(grad)  # alive until the step is queued
            addresses.append(grad.data_ptr())
        call = Call("adam_step", torch_stream(self.device.index))
        self.plan._step_addresses(call, addresses, options)


class FusedAdam(torch.optim.Optimizer):  # type: ignore[misc, unused-ignore]
    """A drop-in for torch.optim.AdamW, or for Adam with `adam_w_mode=False`.

    State dicts pass both ways between the two. Moments are float32 whatever the parameters are;
    `master_weights` also keeps a float32 copy of each 16-bit parameter. It is always fused and
    capturable, so `foreach`, `fused` and `capturable` are accepted and change nothing.
    """

    # GradScaler then hands over its scale and overflow flag, and does not wait for the GPU.
    _step_supports_amp_scaling = True

    def __init__(
        self,
        params: Iterable[torch.Tensor] | Iterable[Group],
        lr: float | torch.Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
        adam_w_mode: bool = True,
        bias_correction: bool = True,
        master_weights: bool = False,
        foreach: bool | None = None,
        fused: bool | None = None,
        capturable: bool = False,
    ) -> None:
        for name, value in (("lr", lr), ("eps", eps), ("weight_decay", weight_decay)):
            if not value >= 0:
                raise ValueError(f"FusedAdam: {name} is {value}; it must be 0 or more")
        if len(betas) != 2 or not all(0 <= beta < 1 for beta in betas):
            raise ValueError(f"FusedAdam: betas are {betas}; they must be two values in [0, 1)")
        defaults = {
            "lr": lr,
            "betas": betas,
            "eps": eps,
            "weight_decay": weight_decay,
            "amsgrad": amsgrad,
            "maximize": maximize,
            "decoupled_weight_decay": adam_w_mode,
            "bias_correction": bias_correction,
            "master_weights": master_weights,
            "fused": True,  # tells torch's optimizers that a saved step count lives on the GPU
        }
        super().__init__(params, defaults)
        self._forget_plans()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for group in self.param_groups:
            group.update({**self.defaults, **group, "fused": True})
        self._forget_plans()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        # torch has just rounded the state to each parameter's dtype, or left it shared.
        for saved_group, group in zip(state_dict["param_groups"], self.param_groups):
            for key, param in zip(saved_group["params"], group["params"]):
                for name, value in state_dict["state"].get(key, {}).items():
                    if name == _MASTER and value.dtype != torch.float32:
                        # It passed through an optimizer that rounded it and did not update it.
                        del self.state[param][name]
                    elif torch.is_tensor(value):
                        self.state[param][name] = value.to(param.device, torch.float32, copy=True)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = None
        if closure is not None:
            with torch.enable_grad():
                loss = closure()
        with torch.no_grad():
            woke = any(param.grad is not None for param in self._idle)
            if woke or self._layout() != self._planned_layout:
                self._make_plans()
            for group, buckets in zip(self.param_groups, self._buckets):
                for bucket in buckets:
                    bucket.step(self._options(group, bucket.device))
        return loss

    def _forget_plans(self) -> None:
        self._buckets: list[list[_Bucket]] = []  # for each group
        self._idle: list[torch.Tensor] = []  # never had a gradient, so have no state yet
        self._planned_layout: list[Any] = []

    def _layout(self) -> list[Any]:
        """All that the plans rest on, since a caller may swap any tensor between two steps."""
        address, tensor_type = torch.Tensor.data_ptr, torch.Tensor
        layout: list[Any] = [
            address(value)
            for state in self.state.values()
            for value in state.values()
            if type(value) is tensor_type
        ]
        for group in self.param_groups:
            layout += (group["amsgrad"], group["master_weights"])
            layout += map(id, group["params"])
            layout += map(address, group["params"])
        return layout

    def _make_plans(self) -> None:
        if torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing():
            raise RuntimeError("FusedAdam must take one step before a CUDA graph captures it")
        self._forget_plans()
        self._buckets = [self._make_buckets(group) for group in self.param_groups]
        self._planned_layout = self._layout()

    def _make_buckets(self, group: Group) -> list[_Bucket]:
        kinds: dict[tuple[Any, ...], list[torch.Tensor]] = {}
        for param in group["params"]:
            if param.grad is None and not self.state.get(param):
                self._idle.append(param)
            else:
                grad_dtype = (param if param.grad is None else param.grad).dtype
                kinds.setdefault((grad_dtype, param.dtype, param.device), []).append(param)
        return [
            _Bucket(params, [_adam_tensor(p, self.state[p], group) for p in params], grad_dtype)
            for (grad_dtype, _, _), params in kinds.items()
        ]

    def _options(self, group: Group, device: torch.device) -> AdamOptions:
        def on_device(value: torch.Tensor | None) -> torch.Tensor | None:
            return None if value is None else value.to(device, torch.float32, non_blocking=True)

        lr_is_on_gpu = torch.is_tensor(group["lr"]) and group["lr"].is_cuda
        return AdamOptions(
            lr=0.0 if lr_is_on_gpu else float(group["lr"]),
            betas=(float(group["betas"][0]), float(group["betas"][1])),
            eps=group["eps"],
            weight_decay=group["weight_decay"],
            decoupled=group["decoupled_weight_decay"],
            bias_correction=group["bias_correction"],
            grad_scale=-1.0 if group["maximize"] else 1.0,
            device_lr=on_device(group["lr"]) if lr_is_on_gpu else None,
            loss_scale=on_device(getattr(self, "grad_scale", None)),
            skip=on_device(getattr(self, "found_inf", None)),
        )
