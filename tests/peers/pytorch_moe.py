"""Trains a case of cases/moe in PyTorch, from the folder that `parity --export` wrote.

It loops over the experts and picks out the tokens of each. The baseline runs every expert on every
token, and the sharded run sorts, so the three have no method in common.
"""

import argparse
import math
from collections import Counter
from functools import partial
from pathlib import Path

import torch
import torch.nn.functional as F
from exported import ExportedRun, Tensors
from training import train

CHOICES = 2
BALANCE_WEIGHT = 0.1

DEEPSEEK_CHOICES = 8
GROUPS = 8
KEPT_GROUPS = 4
ROUTED_SCALE = 2.5
BIAS_RATE = 0.001


def mlp(x: torch.Tensor, gate: torch.Tensor, up: torch.Tensor, down: torch.Tensor) -> torch.Tensor:
    return (F.silu(x @ gate) * (x @ up)) @ down


def mixture(x: torch.Tensor, ids: torch.Tensor, gates: torch.Tensor, w: Tensors) -> torch.Tensor:
    """`x` has a row for each token. An id of -1 is a dropped choice."""
    output = torch.zeros_like(x)
    for expert, matrices in enumerate(zip(w["gate"], w["up"], w["down"], strict=True)):
        rows, choices = torch.where(ids == expert)
        if len(rows) > 0:
            output = output.index_add(0, rows, gates[rows, choices, None] * mlp(x[rows], *matrices))
    return output


def without_overflow(ids: torch.Tensor, length: int, experts: int) -> torch.Tensor:
    """An expert takes an even share of the choices of each sequence, rounded up."""
    capacity = math.ceil(length * CHOICES / experts)
    taken: Counter[tuple[int, int]] = Counter()
    kept = ids.clone()
    for token, chosen in enumerate(ids.tolist()):
        for choice, expert in enumerate(chosen):
            taken[token // length, expert] += 1
            if taken[token // length, expert] > capacity:
                kept[token, choice] = -1
    return kept


def softmax_loss(batch: Tensors, w: Tensors, drops: bool) -> torch.Tensor:
    tokens, labels = batch["text"][:, :-1], batch["text"][:, 1:]
    x = F.embedding(tokens.flatten(), w["table"])
    logits = x @ w["router"]
    experts = logits.shape[1]
    best, ids = logits.topk(CHOICES)
    shares = torch.bincount(ids.flatten(), minlength=experts).to(x.dtype) / ids.numel()
    balance = experts * torch.dot(shares, logits.softmax(1).mean(0))
    if drops:
        ids = without_overflow(ids, tokens.shape[1], experts)
    x = x + mixture(x, ids, best.softmax(1), w)
    return F.cross_entropy(x @ w["head"], labels.flatten()) + BALANCE_WEIGHT * balance


def deepseek_choices(scores: torch.Tensor) -> torch.Tensor:
    groups = scores.unflatten(1, (GROUPS, -1)).clone()
    ranking = groups.topk(2).values.sum(2).argsort(descending=True)
    groups[torch.arange(len(scores))[:, None], ranking[:, KEPT_GROUPS:]] = -math.inf
    return groups.flatten(1).topk(DEEPSEEK_CHOICES).indices


def deepseek_loss(batch: Tensors, w: Tensors, bias: torch.Tensor) -> torch.Tensor:
    """Also moves `bias` in place, for the next step."""
    x = F.embedding(batch["text"][:, :-1].flatten(), w["table"])
    scores = torch.sigmoid(x @ w["router"])
    ids = deepseek_choices(scores.detach() + bias)
    gates = ROUTED_SCALE * F.normalize(scores.gather(1, ids), p=1)
    load = torch.bincount(ids.flatten(), minlength=len(bias)).to(bias.dtype)
    bias += BIAS_RATE * torch.sign(load.mean() - load)
    x = x + mixture(x, ids, gates, w) + mlp(x, w["shared_gate"], w["shared_up"], w["shared_down"])
    return F.cross_entropy(x @ w["head"], batch["text"][:, 1:].flatten())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("layer", choices=["dropless", "capacity", "deepseek"])
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    run = ExportedRun(options.folder)
    if options.layer == "deepseek":
        train(run, partial(deepseek_loss, bias=run.state["bias"]))
    else:
        train(run, partial(softmax_loss, drops=options.layer == "capacity"))
