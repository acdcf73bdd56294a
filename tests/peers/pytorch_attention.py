"""Trains the model of cases/context_parallel in PyTorch, from the folder of `parity --export`.

The sequence stays whole and in order, and attention is PyTorch's own.
"""

import argparse
from functools import partial
from pathlib import Path

import torch
import torch.nn.functional as F
from exported import ExportedRun, Tensors
from pytorch_llama import NORM_EPS, rotate
from training import train


def loss_of(batch: Tensors, w: Tensors, is_causal: bool) -> torch.Tensor:
    tokens, labels = batch["text"][:, :-1], batch["text"][:, 1:]
    x = F.embedding(tokens, w["table"])
    for layer, norm in enumerate(w["norm"]):
        h = F.rms_norm(x, norm.shape, norm, NORM_EPS)
        q, k, v = (h[:, None] @ w[name][layer].transpose(0, 1) for name in ("wq", "wk", "wv"))
        heads = F.scaled_dot_product_attention(
            rotate(q), rotate(k), v, is_causal=is_causal, enable_gqa=True
        )
        x = x + (heads @ w["wo"][layer]).sum(1)
    counted = torch.arange(labels.shape[1]) < batch["lengths"][:, None]
    return F.cross_entropy(x[counted] @ w["head"], labels[counted])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bidirectional", action="store_true", help="use no causal mask")
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    train(ExportedRun(options.folder), partial(loss_of, is_causal=not options.bidirectional))
