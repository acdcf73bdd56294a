"""Exports models, trains them in PyTorch, and compares the two with `parity --against`.

Run it with a Python that has the packages of requirements.txt.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

PEERS = Path(__file__).resolve().parent
ROOT = PEERS.parents[1]
DENSE = ROOT / "cases" / "dense"
MOE = ROOT / "cases" / "moe"
CONTEXT = ROOT / "cases" / "context_parallel"
PIPELINE = ROOT / "cases" / "pipeline"
F64_LIMIT = 1e-9

RUNS = [
    (DENSE / "llama_tp.shard", "pytorch_llama.py", "f64"),
    (DENSE / "llama_uneven.shard", "pytorch_llama.py", "f64"),
    (DENSE / "megatron.shard", "pytorch_llama.py", "f64"),
    (DENSE / "llama_tp.shard", "pytorch_llama.py", "f32"),
    (PEERS / "mlp.shard", "pytorch_mlp.py", "f64"),
    (MOE / "dropless.shard", "pytorch_moe.py dropless", "f64"),
    (MOE / "capacity.shard", "pytorch_moe.py capacity", "f64"),
    (MOE / "deepseek.shard", "pytorch_moe.py deepseek", "f64"),
    (CONTEXT / "ring.shard", "pytorch_attention.py", "f64"),
    (CONTEXT / "ring_bidirectional.shard", "pytorch_attention.py --bidirectional", "f64"),
    (CONTEXT / "ulysses.shard", "pytorch_attention.py", "f64"),
    (CONTEXT / "ring_and_ulysses.shard", "pytorch_attention.py", "f64"),
    (PIPELINE / "gpipe.shard", "pytorch_tied.py", "f64"),
    (PIPELINE / "one_forward_one_backward.shard", "pytorch_tied.py", "f64"),
]


def check(program: Path, model: Path, peer: str, dtype: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        parity = [str(program), "parity", str(model)]
        export = [*parity, "--dtype", dtype, "--export", folder]
        subprocess.run(export, stdout=subprocess.DEVNULL, check=True)
        script, *options = peer.split()
        subprocess.run([sys.executable, PEERS / script, *options, folder], check=True)
        weights = json.loads(Path(folder, "manifest.json").read_text())["weights"]
        against = [*parity, "--against", folder, "--json"]
        report = json.loads(subprocess.run(against, stdout=subprocess.PIPE, check=False).stdout)

    label = f"{model.name} in {dtype}"
    if report["errors"]:
        print(f"FAILED {label}: {report['errors'][0]['message']}")
        return False
    (result,) = report["results"]
    if result["verdict"] != "match":
        print(f"FAILED {label}: {result.get('message') or result['reason']}")
        return False

    errors = {t["name"]: t["error"] for t in result["tensors"] if "outside run" in t["name"]}
    if len(errors) != 1 + len(weights):
        print(f"FAILED {label}: expected the loss and {len(weights)} gradients, not {list(errors)}")
        return False
    worst = max(errors, key=errors.__getitem__)
    passed: bool = errors[worst] <= (F64_LIMIT if dtype == "f64" else math.inf)
    print(
        f"{'match ' if passed else 'FAILED'} {label}: {len(errors)} tensors over "
        f"{result['steps']} steps; the largest error is {errors[worst]:.1e}, in {worst}"
    )
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    default = os.environ.get("SHARDPROOF", ROOT / "build" / "shardproof")
    parser.add_argument("--shardproof", type=Path, default=default, help="the program to check")
    program = parser.parse_args().shardproof.resolve()
    passed = [check(program, *run) for run in RUNS]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
