"""What the networks share: their building block, their way of training, and their export."""

import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

from dyelot.numeric.networks import INPUT_NAME

QUANTUM = 1 / 40  # pictures are kept as bytes in steps of this, or memory would not hold them


def block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    """A convolution, normalised and rectified. An even kernel takes patches that do not overlap."""
    padding = kernel // 2 if kernel % 2 else 0
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def train(model: nn.Module, loss_of: Callable[[], Tensor], *, steps: int, rate: float) -> None:
    """Fit a model to the loss of a fresh batch a step, with a rate that rises and then falls."""
    model.to(memory_format=torch.channels_last).train()
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, rate, total_steps=steps, pct_start=0.06, anneal_strategy="linear"
    )
    start, total, every = time.monotonic(), 0.0, max(steps // 10, 1)
    for step in range(1, steps + 1):
        loss = loss_of()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        total += loss.item()
        if step % every == 0:
            print(
                f"step {step}: loss {total / every:.4f}, {time.monotonic() - start:.0f} s",
                flush=True,
            )
            total = 0.0
    model.eval()


def export(
    model: nn.Module, example: Tensor, outputs: list[str], target: Path, *, any_size: bool = False
) -> None:
    """Write a model for ONNX Runtime. With `any_size`, its picture may be unlike the example."""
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
