"""Compares the resolution of logical axes with Flax's, on seeded random rule sets.

Run it with a Python that has flax. Every other rule set goes in through `--rules`.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from flax.linen import logical_to_mesh_axes

ROOT = Path(__file__).resolve().parents[2]
AXES = ["data", "fsdp", "tensor", "expert", "context"]
NAMES = ["batch", "length", "embed", "mlp", "heads", "exp"]
TYPES_PER_SET = 4

Axes = tuple[str, ...]
Rule = tuple[str, str | Axes | None]
Names = tuple[str | None, ...]


@dataclass
class Case:
    extents: dict[str, int]
    rules: list[Rule]
    types: list[Names]
    uses_yaml: bool


def axes_of(entry: str | Axes | None) -> Axes:
    return (entry,) if isinstance(entry, str) else tuple(entry or ())


def random_rule(rng: random.Random) -> Rule:
    axes = tuple(rng.sample(AXES, rng.choice([0, 1, 1, 1, 2, 2, 3])))
    spellings: list[str | Axes | None] = [axes]
    if len(axes) < 2:
        spellings.append(axes[0] if axes else None)
    return rng.choice(NAMES), rng.choice(spellings)


def random_type(rng: random.Random, known: list[str]) -> Names:
    names: list[str | None] = [*rng.sample(known, rng.randint(1, min(4, len(known))))]
    names += [None] * rng.choice([0, 0, 1, 2])
    if rng.random() < 0.01:
        names.append(names[0])
    rng.shuffle(names)
    return tuple(names)


def random_case(seed: int) -> Case:
    rng = random.Random(seed)
    rules = [random_rule(rng) for _ in range(rng.randint(1, 14))]
    uses_yaml = seed % 2 == 1
    # Only a config can leave a name of the file with no rule at all.
    known = NAMES if uses_yaml else sorted({name for name, _ in rules})
    types = [random_type(rng, known) for _ in range(TYPES_PER_SET)]
    return Case({axis: rng.choice([1, 1, 2]) for axis in AXES}, rules, types, uses_yaml)


def source_of(case: Case) -> str:
    own: list[Rule] = [(name, "data") for name in NAMES] if case.uses_yaml else case.rules
    lines = [f"mesh m = [{', '.join(f'{axis}={n}' for axis, n in case.extents.items())}]"]
    lines += [f"rules [{name}=({', '.join(axes_of(axes))})]" for name, axes in own]
    for i, names in enumerate(case.types):
        written = f"f32[{', '.join(f'8@{name}' if name else '8' for name in names)}]"
        lines.append(f"func f{i}(a: {written}) -> {written} {{ return a }}")
    return "\n".join(lines) + "\n"


def ours(program: Path, folder: Path, case: Case) -> list[list[Axes]] | None:
    """The mesh axes of each dim of each type, or None if a name stands twice in one."""
    (folder / "case.shard").write_text(source_of(case))
    (folder / "case.yml").write_text(f"logical_axis_rules: {json.dumps(case.rules)}\n")
    flags = ["--rules", "case.yml"] if case.uses_yaml else []
    command = [str(program), "partition", "case.shard", *flags]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode == 2 and "is used twice in this type" in done.stderr:
        return None
    if done.returncode != 0:
        sys.exit(source_of(case) + done.stderr)
    return [
        [tuple(re.findall("[a-z]+", dim)) for dim in dims.split("8")[1:]]
        for dims in re.findall(r"^func f\d+\(a: f32\[(.*?)\]", done.stdout, re.MULTILINE)
    ]


def flax(case: Case) -> list[list[Axes]] | None:
    try:
        specs = [logical_to_mesh_axes(names, case.rules) for names in case.types]
    except ValueError:
        return None
    return [[axes_of(entry) for entry in spec or ()] for spec in specs]


def kinds_of_dims(case: Case, resolved: list[list[Axes]]) -> list[str]:
    first = {name: axes_of(axes) for name, axes in reversed(case.rules)}
    return [
        "dims by their first rule"
        if first.get(name) == axes
        else ("dims by a fallback" if axes else "other unsharded dims")
        for names, dims in zip(case.types, resolved, strict=True)
        for name, axes in zip(names, dims, strict=True)
        if name
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, nargs="?", default=ROOT / "build" / "shardproof")
    parser.add_argument("--sets", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    counts: Counter[str] = Counter()
    differences = 0
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(options.seed, options.seed + options.sets):
            case = random_case(seed)
            wanted, actual = flax(case), ours(options.program.resolve(), Path(folder), case)
            if actual != wanted:
                differences += 1
                print(f"FAILED seed {seed}: {case}\n  Flax: {wanted}\n  ours: {actual}")
            counts.update(kinds_of_dims(case, wanted) if wanted else ["sets with a name twice"])
    tally = ", ".join(f"{count} {kind}" for kind, count in counts.most_common())
    print(f"{differences} of {options.sets} rule sets differ from Flax; {tally}")
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main())
