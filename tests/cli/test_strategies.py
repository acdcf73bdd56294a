"""The cases for experts, context parallelism and pipelines, and their faulty twins.

The search for false alarms takes 1 seed of 5 steps. SHARDPROOF_SEEDS=N makes that N of 20 steps.
"""

import os
import re

import numpy as np
import pytest
from models import CASES, ROOT, case, edited, parity, settings

SEEDS = range(1, 1 + int(os.environ.get("SHARDPROOF_SEEDS", "1")))
STEPS_PER_SEED = 20 if "SHARDPROOF_SEEDS" in os.environ else 5
FOLDERS = [CASES / name for name in ("moe", "context_parallel", "pipeline", "combined")]
MODELS = [path for folder in FOLDERS for path in sorted(folder.glob("*.shard"))]
DEEPSEEK = case("moe/deepseek")
ON_EXPERT = ["--rules", CASES / "moe" / "deepseek_fsdp_on_expert.yml"]

each_model = pytest.mark.parametrize("model", MODELS, ids=lambda path: path.stem)

# For each twin, the edits that its "Repair:" comments ask for.
REPAIRS = {
    "expert_gradient_scaled_by_ep": [("op=avg, over=dp)", "op=avg, over=dp) / EP")],
    "padding_takes_capacity": [("routed = ids", "routed = select(is_real, ids, -1)")],
    "shared_expert_reduced_twice": [
        ("all_reduce(routed + shared, over=group)", "all_reduce(routed, over=group) + shared")
    ],
    "gradient_averaged_over_sequence": [("op=avg, over=(dp, sp))", "op=avg, over=(dp, sp)) * SP")],
    "ring_blocks_merged_unscaled": [("lse = log", "lse = top + log")],
    "rope_positions_ignore_zigzag": [
        ("front = 2 * coord(group)", "front = coord(group)"),
        ("back = front + 1", "back = 2 * extent(group) - 1 - front"),
    ],
    "stage_left_out_of_tie": [
        (
            "if rank != 1 { grads = all_reduce(grads, group=[0, 2]) }",
            "grads = all_reduce(grads, over=pp)",
        )
    ],
    "tied_gradient_clipped_twice": [
        ("squared_norm(grads), over=pp)", "squared_norm(grads.own), over=pp) + tied_squares"),
        ("  squares =", "  tied_squares = squared_norm(grads.tied)\n  squares ="),
    ],
}


def check_close_in_f64(result):
    assert (result["verdict"], result["dtype"]) == ("match", "f64")
    np.testing.assert_allclose(result["loss"], result["baseline_loss"], rtol=1e-10, atol=0)
    gradients = [tensor for tensor in result["tensors"] if "gradient" in tensor["name"]]
    assert gradients
    # A step is reported by its share of the tolerance, so the tolerance bounds the other steps.
    for tensor in gradients:
        assert tensor["error"] <= tensor["tolerance"] <= 1e-10, tensor


@each_model
def test_a_case_matches_and_learns(shardproof, model):
    (result,) = parity(shardproof, model)
    assert result["verdict"] == "match"
    assert result["ranks"] >= (32 if model.parent.name == "combined" else 2)
    assert len(result["loss"]) == result["steps"] >= 20
    assert np.mean(result["loss"][-3:]) < 0.75 * np.mean(result["loss"][:3])
    assert result["lost_in_rounding"] == []


@each_model
def test_losses_and_gradients_agree_closely_in_f64(shardproof, model):
    (result,) = parity(shardproof, model, "--dtype", "f64")
    check_close_in_f64(result)
    compared = {tensor["name"] for tensor in result["tensors"]}
    for names in re.findall(r"^  weight (.*?):", model.read_text(), re.MULTILINE):
        assert {f"the gradient of {name}" for name in names.split(", ")} <= compared


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("dtype", ["f32", "bf16"])
def test_rounding_raises_no_alarm(shardproof, dtype, seed):
    flags = ["--dtype", dtype, "--seed", seed, "--steps", STEPS_PER_SEED]
    results = parity(shardproof, *FOLDERS, *flags)
    assert [(r["verdict"], r["dtype"]) for r in results] == [("match", dtype)] * len(MODELS)


@pytest.mark.parametrize(
    ("name", "param", "extents", "other_ranks"),
    [
        ("context_parallel/ring", "CP", [2, 3, 4, 8], 4),
        ("context_parallel/ring_bidirectional", "CP", [2, 3, 4, 8], 4),
        ("context_parallel/ulysses", "CP", [2, 3, 4, 8], 4),
        ("context_parallel/ring_and_ulysses", "CP", [2, 3, 4, 8], 8),
        ("context_parallel/ring_and_ulysses", "SEP", [3, 4, 8], 8),
        ("moe/dropless", "EP", [2, 4, 8], 2),
        ("moe/capacity", "EP", [2, 4, 8], 2),
        ("moe/idle_experts", "EP", [2, 4, 8], 1),
        ("moe/deepseek", "FSDP", [2, 4, 8], 1),
        ("moe/deepseek", "EP", [2, 4, 8], 4),
    ],
)
def test_other_numbers_of_ranks(shardproof, name, param, extents, other_ranks):
    flags = ["--set", f"{param}={','.join(map(str, extents))}", "--dtype", "f64", "--steps", 2]
    results = parity(shardproof, case(name), *flags)
    assert [result["ranks"] for result in results] == [other_ranks * n for n in extents]
    for result in results:
        check_close_in_f64(result)


@pytest.mark.parametrize("ranks", [4, 8])
def test_more_of_paddles_sub_meshes(shardproof, write, ranks):
    """Each sub-mesh is a declaration, which --set cannot add."""

    def each(form, between):
        return between.join(form.format(i) for i in range(ranks))

    meshes = each("mesh s{0} = [a{0}=1] ranks [{0}]", "\n")
    weights = each("weight w{0}: f32[4, 4] on s{0} = normal()", "\n")
    text = f"""import nn, optim
mesh m = [ep={ranks}]
{meshes}
train sub_meshes {{
  input x: f32[16@ep, 4] = normal()
  weight router: f32[4, 4] = normal()
  {weights}
  {each("h{0}", ", ")} = moe_sub_mesh_tensors(linear(x, router), dim=0, over=ep)
  out = moe_global_mesh_tensor({each("linear(h{0}, w{0})", ", ")}, dim=0, over=ep)
  grads = grad(mean_squared_error(out, x), weights)
  return mean_squared_error(out, x), grads, sgd(weights, clip_by_global_norm(grads, 0.1), lr=1)
}}
"""
    (result,) = parity(shardproof, write("a.shard", text), "--dtype", "f64", "--steps", 3)
    assert result["ranks"] == ranks
    check_close_in_f64(result)


@pytest.mark.parametrize("experts", [128, 256, 512])
@pytest.mark.parametrize(
    ("rules", "gate"),
    [([], "f32[E@ep, D@fsdp, F]"), (ON_EXPERT, "f32[E@fsdp, D, F]")],
    ids=["embed", "expert"],
)
def test_deepseek_with_fsdp_on_either_axis(shardproof, rules, gate, experts):
    flags = [*rules, *settings(E=experts)]
    assert f" gate: {gate}," in shardproof("partition", DEEPSEEK, *flags).stdout
    (result,) = parity(shardproof, DEEPSEEK, *flags, "--dtype", "f64")
    check_close_in_f64(result)
    assert len(result["recorded"]["tokens per expert"][0]) == experts
    assert result["loss"][-1] < result["loss"][0] / 2


def test_128_experts_are_refused_over_256_ranks_of_fsdp(shardproof):
    flags = [*ON_EXPERT, *settings(E=128, D=256), "--devices", 256]
    errors = shardproof("parity", DEEPSEEK, *flags, status=2).stderr
    assert "'exp' does not divide evenly: 128 over 256 ranks (fsdp=256)" in errors


@pytest.mark.parametrize("name", ["moe/dropless", "moe/capacity"])
def test_128_experts_are_refused_over_256_ranks_of_ep(shardproof, name):
    errors = shardproof("parity", case(name), *settings(E=128, EP=256, DP=1), status=2).stderr
    assert "128 does not divide into 256 pieces for 256 ranks (ep)" in errors


@pytest.mark.parametrize("name", ["moe/dropless", "moe/capacity"])
@pytest.mark.parametrize(
    "edits",
    [
        [("B@(dp, ep)", "B@dp")],
        [("E@ep, D, F", "E@ep, D@dp, F"), ("E@ep, F, D", "E@ep, F@dp, D")],
        [("B@(dp, ep)", "B@dp"), ("(table, tokens)", "(table, shard(tokens, dim=1, over=ep))")],
        [("group=ep", "group=(dp, ep)")],
    ],
    ids=["tokens replicated", "weights cut again", "sequence over ep", "two axes"],
)
def test_experts_take_other_layouts(shardproof, write, name, edits):
    text = case(name).read_text()
    for edit in edits:
        text = edited(text, *edit)
    (result,) = parity(shardproof, write("a.shard", text), "--dtype", "f64", "--steps", 2)
    check_close_in_f64(result)


@pytest.mark.parametrize(
    ("attention", "collective"),
    [("ring_attention", "permute"), ("ulysses_attention", "all_to_all")],
)
def test_one_line_turns_plain_attention_into_either(shardproof, write, attention, collective):
    plain = """import context, nn, optim
mesh m = [cp=3]
train layer {
  input x: f32[2, 12@cp, 3, 4] = normal()
  weight wq, wk: f32[4, 4] = normal(std=0.5)
  loss = mean_squared_error(attention(rope(linear(x, wq)), rope(linear(x, wk)), x), sin(x))
  grads = grad(loss, weights)
  return loss, grads, sgd(weights, grads, lr=0.3)
}
"""
    changed = edited(edited(plain, "(attention(", f"({attention}("), ", x), sin", ", x, cp), sin")
    (before,) = parity(shardproof, write("a.shard", plain), "--steps", 3)
    (after,) = parity(shardproof, write("b.shard", changed), "--steps", 3)
    assert after["baseline_loss"] == before["baseline_loss"]
    assert f"{collective}(" in shardproof("partition", "b.shard").stdout


@each_model
def test_a_printed_plan_parses_and_runs_again(shardproof, write, model):
    printed = shardproof("partition", model).stdout
    assert shardproof("fmt", write("printed.shard", printed)).stdout == printed
    assert "every result is as claimed" in shardproof("run", "printed.shard").stdout


@pytest.mark.parametrize("dtype", ["f64", "f32", "bf16"])
@pytest.mark.parametrize("name", REPAIRS)
def test_a_twin_is_flagged_and_matches_once_repaired(shardproof, write, name, dtype):
    text = case(f"bugs/{name}").read_text()
    (tensor,) = re.findall(r"^# First difference: (.*)$", text, re.MULTILINE)
    (result,) = parity(shardproof, write("a.shard", text), "--dtype", dtype, status=1)
    assert (result["difference"]["tensor"], result["difference"]["step"]) == (tensor, 0)
    for edit in REPAIRS[name]:
        text = edited(text, *edit)
    (result,) = parity(shardproof, write("a.shard", text), "--dtype", dtype)
    assert result["verdict"] == "match"


RING = ("context_parallel/ring", "context")
DROPLESS = ("moe/dropless", "moe")
CAPACITY = ("moe/capacity", "moe")


@pytest.mark.parametrize(
    ("model", "old", "new", "tensor"),
    [
        (RING, "return 1 / sqrt", "return 2 / sqrt", "the result of ring_attention"),
        (RING, "dim(k, 1)) <=", "dim(k, 1)) >=", "the result of ring_attention"),
        (RING, "before / after", "before", "the result of ring_attention"),
        (RING, "permute(d_k, shift=1", "permute(d_k, shift=0", "gradient of k in ring_attention"),
        (DROPLESS, "order / k", "order / (k + 1)", "the result of experts"),
        (DROPLESS, "coord(group) * own", "coord(group)", "the result of experts"),
        (CAPACITY, "(ids), capacity, x)", "(ids), capacity + 1, x)", "experts_with_capacity"),
    ],
)
def test_a_fault_in_the_library_leaves_the_baseline_alone(
    shardproof, write, model, old, new, tensor
):
    name, library = model
    write("broken.shard", edited((ROOT / "library" / f"{library}.shard").read_text(), old, new))
    text = edited(case(name).read_text(), f"import {library},", 'import "broken.shard",')
    (broken,) = parity(shardproof, write("a.shard", text), "--steps", 2, status=1)
    assert broken["difference"]["tensor"].endswith(tensor)
    (sound,) = parity(shardproof, case(name), "--steps", 2)
    assert broken["baseline_loss"] == sound["baseline_loss"]


@pytest.mark.parametrize("page", ["models", "strategies"])
def test_the_models_in_the_docs_match(shardproof, write, page):
    text = (ROOT / "docs" / f"{page}.md").read_text()
    examples = re.findall(r"^```\n(import .*?)^```$", text, re.MULTILINE | re.DOTALL)
    assert len(examples) > 1
    for example in examples:
        assert shardproof("fmt", write("a.shard", example)).stdout == example
        assert parity(shardproof, "a.shard")[0]["verdict"] == "match"
