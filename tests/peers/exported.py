"""The folder that `shardproof parity --export` writes and `--against` reads."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch

Tensors = Mapping[str, torch.Tensor]

# The manifest has no dtype unless --dtype was given, and the files then have the model's own.
DTYPES = {None: None, "f64": torch.float64, "f32": torch.float32}


class ExportedRun:
    def __init__(self, folder: Path) -> None:
        manifest = json.loads((folder / "manifest.json").read_text())
        if manifest["version"] != 1 or manifest["dtype"] not in DTYPES:
            raise SystemExit(f"{folder}: expected an export of version 1, in f64 or f32")
        self.folder = folder
        self.dtype = DTYPES[manifest["dtype"]]
        self.weights = {name: self._load("weights", name) for name in manifest["weights"]}
        self.state = {name: self._load("state", name) for name in manifest["state"]}
        inputs = {name: self._load("inputs", name) for name in manifest["inputs"]}
        self.batches = [
            {name: stack[step] for name, stack in inputs.items()}
            for step in range(manifest["steps"])
        ]

    def _load(self, kind: str, name: str) -> torch.Tensor:
        tensor = torch.from_numpy(np.load(self.folder / kind / f"{name}.npy"))
        return tensor.to(dtype=self.dtype) if tensor.is_floating_point() else tensor.long()

    def save(self, losses: Sequence[float], gradients: Sequence[Tensors]) -> None:
        """Takes a loss, and a gradient for each weight, from each step."""
        np.save(self.folder / "loss.npy", np.array(losses))
        (self.folder / "gradients").mkdir(exist_ok=True)
        for name in self.weights:
            stack = torch.stack([step[name] for step in gradients])
            np.save(self.folder / "gradients" / f"{name}.npy", stack.numpy())


def gradient_of(parameter: torch.Tensor) -> torch.Tensor:
    """A copy, which clipping and the next step leave alone."""
    assert parameter.grad is not None
    return parameter.grad.clone()
