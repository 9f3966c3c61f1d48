"""Making a model's linear layers quick on short inputs, on an x86 processor."""

from functools import partial
from typing import Any

import torch

_USUAL_ROWS = 64


def pack_linear_layers(model: Any) -> None:
    """Lay out a float32 model's weights once, as oneDNN reads them. Afterwards it can only infer.

    Plain torch does that again for each input, which is half the work on a passage. Where torch
    lacks these operators, or the model is on a GPU, nothing changes.
    """
    backends: Any = torch.backends
    onednn: Any = torch.ops.mkldnn
    if not (
        model.device.type == "cpu"
        and backends.mkl.is_available()
        and backends.mkldnn.is_available()
        and hasattr(onednn, "_reorder_linear_weight")
        and hasattr(onednn, "_linear_pointwise")
    ):
        return

    def linear(weight: torch.Tensor, bias: torch.Tensor | None, inputs: torch.Tensor) -> Any:
        return onednn._linear_pointwise(inputs.contiguous(), weight, bias, "none", [], "")

    for layer in model.modules():
        if type(layer) is torch.nn.Linear:
            packed = onednn._reorder_linear_weight(layer.weight.detach(), _USUAL_ROWS)
            vars(layer)["forward"] = partial(linear, packed, layer.bias)
