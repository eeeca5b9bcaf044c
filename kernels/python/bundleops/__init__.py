"""GPU operators for training and inference, on PyTorch, Paddle and CuPy tensors.

Operators write into tensors that the caller gives, outputs first, and are not differentiable.
They run on the current stream of their tensors' framework, unless `stream` names another.
`bundleops.torch.FusedAdam` is the optimizer for PyTorch.
"""

from ._library import BundleopsError
from .attention import (
    kv_cache_write,
    last_tokens,
    merge_heads,
    padding_offsets,
    rebuild_padding,
    remove_padding,
    rotary_apply,
    rotary_fill,
    split_qkv,
)
from .decoding import advance, apply_penalties, detect_stop, sample_top_p
from .int8 import dequantize, quantize, quantize_rows
from .training import AdamOptions, AdamPlan, AdamTensor, TensorList, flatten, unflatten

__all__ = [
    "AdamOptions",
    "AdamPlan",
    "AdamTensor",
    "BundleopsError",
    "TensorList",
    "advance",
    "apply_penalties",
    "dequantize",
    "detect_stop",
    "flatten",
    "kv_cache_write",
    "last_tokens",
    "merge_heads",
    "padding_offsets",
    "quantize",
    "quantize_rows",
    "rebuild_padding",
    "remove_padding",
    "rotary_apply",
    "rotary_fill",
    "sample_top_p",
    "split_qkv",
    "unflatten",
]
