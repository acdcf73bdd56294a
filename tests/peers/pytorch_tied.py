"""Trains the model of cases/pipeline in PyTorch, from the folder that `parity --export` wrote.

It has no stages and no microbatches, and each tied weight is one parameter that is used again.
"""

import argparse
from pathlib import Path

import torch
import torch.nn.functional as F
from exported import ExportedRun, Tensors
from pytorch_llama import NORM_EPS
from training import train


def loss_of(batch: Tensors, w: Tensors) -> torch.Tensor:
    def normed(x: torch.Tensor) -> torch.Tensor:
        return F.rms_norm(x, w["norm"].shape, w["norm"], NORM_EPS)

    x = F.embedding(batch["text"][:, :-1].flatten(), w["table"])
    x = x + F.silu(normed(x) @ w["up0"]) @ w["down0"]
    x = x + F.silu(normed(x) @ w["up1"]) @ w["down1"]
    return F.cross_entropy(F.linear(normed(x), w["table"]), batch["text"][:, 1:].flatten())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    train(ExportedRun(parser.parse_args().folder), loss_of)
