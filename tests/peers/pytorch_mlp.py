"""Trains mlp.shard in PyTorch, from the folder that `parity --export` wrote."""

import argparse
from pathlib import Path

import torch
import torch.nn.functional as F
from exported import ExportedRun, Tensors, gradient_of
from torch import nn

MICROBATCHES = 2
LEARNING_RATE = 0.05
MOMENTUM = 0.9


def loss_of(x: torch.Tensor, w: Tensors) -> torch.Tensor:
    h = F.gelu(F.linear(x, w["w1"].T, w["b1"]))
    h = F.layer_norm(h, w["scale"].shape, w["scale"], w["shift"])
    return F.mse_loss(F.linear(h, w["w2"].T, w["b2"]), x.sin())


def train(run: ExportedRun) -> None:
    weights = {name: nn.Parameter(weight) for name, weight in run.weights.items()}
    optimizer = torch.optim.SGD(weights.values(), lr=LEARNING_RATE, momentum=MOMENTUM)
    losses, gradients = [], []
    for batch in run.batches:
        optimizer.zero_grad()
        loss = 0.0
        for rows in batch["x"].chunk(MICROBATCHES):
            share = loss_of(rows, weights) / MICROBATCHES
            torch.autograd.backward(share)
            loss += share.item()
        losses.append(loss)
        gradients.append({name: gradient_of(weight) for name, weight in weights.items()})
        optimizer.step()
    run.save(losses, gradients)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    train(ExportedRun(parser.parse_args().folder))
