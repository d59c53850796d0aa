"""The convolution block, training loop and ONNX export that the networks share."""

import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

from dyelot.numeric.networks import INPUT_NAME

# Training inputs are quantised to bytes in steps of this size, so that they fit in memory.
QUANTISATION_STEP = 1 / 40


def conv_block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    """Return a convolution with batch normalisation and ReLU. An even kernel gets no padding.

    An even kernel is meant for an equal stride, so that its patches do not overlap.
    """
    padding = kernel // 2 if kernel % 2 else 0
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def train(model: nn.Module, next_loss: Callable[[], Tensor], *, steps: int, rate: float) -> None:
    """Train a model with AdamW and a one-cycle schedule whose peak learning rate is `rate`.

    Each step calls `next_loss`, which must return the loss on a new batch.
    """
    model.to(memory_format=torch.channels_last).train()
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, rate, total_steps=steps, pct_start=0.06, anneal_strategy="linear"
    )
    start, total, log_interval = time.monotonic(), 0.0, max(steps // 10, 1)
    for step in range(1, steps + 1):
        loss = next_loss()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        total += loss.item()
        if step % log_interval == 0:
            print(
                f"step {step}: loss {total / log_interval:.4f}, {time.monotonic() - start:.0f} s",
                flush=True,
            )
            total = 0.0
    model.eval()


def export(
    model: nn.Module, example: Tensor, outputs: list[str], target: Path, *, any_size: bool = False
) -> None:
    """Export a model to ONNX. With `any_size`, its input may have any height and width."""
    torch.onnx.export(
        model.to(memory_format=torch.contiguous_format).eval(),
        (example,),
        target,
        input_names=[INPUT_NAME],
        output_names=outputs,
        dynamic_axes={INPUT_NAME: {2: "height", 3: "width"}} if any_size else None,
        opset_version=17,
        dynamo=False,
    )
