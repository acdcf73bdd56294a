"""The training step that most cases have: AdamW, after clipping by the global norm."""

from collections.abc import Callable, Iterable

import torch
from exported import ExportedRun, Tensors, gradient_of
from torch import nn

LEARNING_RATE = 0.02
MAX_GRADIENT_NORM = 1.0


def clip(parameters: Iterable[nn.Parameter]) -> None:
    """Not clip_grad_norm_, which adds 1e-6 to the norm: that is far more than rounding in f64."""
    gradients = [p.grad for p in parameters if p.grad is not None]
    norm = torch.linalg.vector_norm(torch.cat([gradient.flatten() for gradient in gradients]))
    if norm > MAX_GRADIENT_NORM:
        for gradient in gradients:
            gradient.mul_(MAX_GRADIENT_NORM / norm)


def train(run: ExportedRun, loss_of: Callable[[Tensors, Tensors], torch.Tensor]) -> None:
    """`loss_of` takes a batch and the weights."""
    weights = {name: nn.Parameter(weight) for name, weight in run.weights.items()}
    optimizer = torch.optim.AdamW(weights.values(), lr=LEARNING_RATE)
    losses, gradients = [], []
    for batch in run.batches:
        optimizer.zero_grad()
        loss = loss_of(batch, weights)
        torch.autograd.backward(loss)
        losses.append(loss.item())
        gradients.append({name: gradient_of(weight) for name, weight in weights.items()})
        clip(weights.values())
        optimizer.step()
    run.save(losses, gradients)
