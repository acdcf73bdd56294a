"""Trains the Llama of cases/dense in PyTorch, from the folder that `parity --export` wrote.

It is written from the docs and from PyTorch's own layers, and not from library/, so that the two
share no mistake.
"""

import argparse
from pathlib import Path

import torch
import torch.nn.functional as F
from exported import ExportedRun, Tensors, gradient_of
from torch import nn
from training import LEARNING_RATE, clip

NORM_EPS = 1e-6
ROPE_THETA = 10000.0
IGNORED_LABEL = -100


def rotate(x: torch.Tensor) -> torch.Tensor:
    """RoPE on [batch, heads, sequence, features], with i and i + half as one complex number."""
    length, features = x.shape[-2:]
    frequencies = ROPE_THETA ** (-torch.arange(0, features, 2, dtype=x.dtype) / features)
    angles = torch.outer(torch.arange(length, dtype=x.dtype), frequencies)
    turned = torch.complex(*x.chunk(2, dim=-1)) * torch.polar(torch.ones_like(angles), angles)
    return torch.cat([turned.real, turned.imag], dim=-1)


def linear(weight: torch.Tensor) -> nn.Linear:
    """A layer from a weight that is [in, out], where PyTorch has [out, in]."""
    layer = nn.Linear(weight.shape[0], weight.shape[1], bias=False)
    layer.weight = nn.Parameter(weight.T.clone())
    return layer


class Block(nn.Module):
    def __init__(self, weights: Tensors) -> None:
        super().__init__()
        self.head_features = weights["wq"].shape[-1]
        self.norm1 = nn.Parameter(weights["norm1"].clone())
        self.norm2 = nn.Parameter(weights["norm2"].clone())
        self.wq = linear(weights["wq"].flatten(1))
        self.wk = linear(weights["wk"].flatten(1))
        self.wv = linear(weights["wv"].flatten(1))
        self.wo = linear(weights["wo"].flatten(0, 1))
        self.gate = linear(weights["gate"])
        self.up = linear(weights["up"])
        self.down = linear(weights["down"])

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        h = F.rms_norm(x, self.norm1.shape, self.norm1, NORM_EPS)
        q, k, v = (
            project(h).unflatten(-1, (-1, self.head_features)).transpose(1, 2)
            for project in (self.wq, self.wk, self.wv)
        )
        heads = F.scaled_dot_product_attention(
            rotate(q), rotate(k), v, is_causal=True, enable_gqa=True
        )
        x = x + self.wo(heads.transpose(1, 2).flatten(2))
        h = F.rms_norm(x, self.norm2.shape, self.norm2, NORM_EPS)
        output: torch.Tensor = x + self.down(F.silu(self.gate(h)) * self.up(h))
        return output

    def gradients(self) -> Tensors:
        projections = ("wq", "wk", "wv", "wo", "gate", "up", "down")
        return {
            "norm1": gradient_of(self.norm1),
            "norm2": gradient_of(self.norm2),
            **{name: gradient_of(getattr(self, name).weight).T for name in projections},
        }


class Llama(nn.Module):
    def __init__(self, weights: Tensors) -> None:
        super().__init__()
        self.shapes = {name: weight.shape for name, weight in weights.items()}
        stacked = weights.keys() - {"table", "norm", "head"}
        self.table = nn.Parameter(weights["table"].clone())
        self.blocks = nn.ModuleList(
            Block({name: weights[name][layer] for name in stacked})
            for layer in range(len(weights["wq"]))
        )
        self.norm = nn.Parameter(weights["norm"].clone())
        self.head = linear(weights["head"])

    def forward(self, text: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        tokens, labels = text[:, :-1], text[:, 1:]
        padding = torch.arange(labels.shape[1]) >= lengths[:, None]
        x = F.embedding(tokens, self.table)
        for block in self.blocks:
            x = block(x)
        logits = self.head(F.rms_norm(x, self.norm.shape, self.norm, NORM_EPS))
        return F.cross_entropy(
            logits.flatten(0, 1),
            labels.masked_fill(padding, IGNORED_LABEL).flatten(),
            ignore_index=IGNORED_LABEL,
        )

    def gradients(self) -> Tensors:
        """In the names and shapes of the exported weights."""
        layers = [block.gradients() for block in self.blocks if isinstance(block, Block)]
        return {
            "table": gradient_of(self.table),
            "norm": gradient_of(self.norm),
            "head": gradient_of(self.head.weight).T,
            **{
                name: torch.stack([layer[name] for layer in layers]).reshape(self.shapes[name])
                for name in layers[0]
            },
        }


def train(run: ExportedRun) -> None:
    model = Llama(run.weights)
    optimizer = torch.optim.AdamW(model.parameters(), lr=LEARNING_RATE)
    losses, gradients = [], []
    for batch in run.batches:
        optimizer.zero_grad()
        loss = model(batch["text"], batch["lengths"])
        loss.backward()
        losses.append(loss.item())
        gradients.append(model.gradients())
        clip(model.parameters())
        optimizer.step()
    run.save(losses, gradients)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    train(ExportedRun(parser.parse_args().folder))
