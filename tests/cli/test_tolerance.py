"""What `parity` puts down to rounding, and what it does not."""

import json

import pytest

TRAIN = """import nn, optim
mesh m = [dp=2, tp=4]

train model {
  input x: f32[16@dp, 32@tp] = normal()
  weight w: f32[32@tp, 16] = normal(std=0.3)
  h: f32[16@dp, 16] = linear(x, w)
  loss = reduce(ACTIVATION) / 256
  grads = grad(loss, weights)
  return loss, grads, sgd(weights, grads, lr=0.05)
}
"""
PLAN = """
plan by_hand implements model {
  h: f32[16@dp, 16] = all_reduce(linear(x, w), over=tp)
  slope = (cos(h) * h + sin(h)) / 256
  grads = bundle(w=all_reduce(einsum("ti,to->io", x, slope), over=dp))
  return all_reduce(reduce(sin(h) * h) / 256, over=dp), grads, sgd(weights, grads, lr=RATE)
}
"""
SMOOTH = TRAIN.replace("ACTIVATION", "sin(h) * h")


@pytest.fixture
def parity(shardproof, write):
    def result(text, *flags, status=0):
        done = shardproof("parity", write("a.shard", text), *flags, "--json", status=status)
        return json.loads(done.stdout)["results"][0]

    return result


@pytest.mark.parametrize("dtype", ["f32", "bf16", "f16"])
def test_an_update_is_judged_by_its_own_size(parity, dtype):
    parity(SMOOTH + PLAN.replace("RATE", "0.05"), "--dtype", dtype)
    for rate in ["0", "0.1", "-0.05"]:
        result = parity(SMOOTH + PLAN.replace("RATE", rate), "--dtype", dtype, status=1)
        assert (result["difference"]["tensor"], result["difference"]["step"]) == (
            "the updated w",
            0,
        )


@pytest.mark.parametrize("dtype", ["bf16", "f16"])
def test_a_kink_raises_no_alarm(parity, dtype):
    kinked = TRAIN.replace("ACTIVATION", "maximum(h, 0)")
    for seed in range(12):
        assert parity(kinked, "--dtype", dtype, "--seed", seed)["verdict"] == "match"


def test_annotations_that_do_not_pair_up_are_named_and_not_compared(parity):
    twice = PLAN.replace("  h:", "  h: f32[16@dp, 16] = all_reduce(linear(-x, w), over=tp)\n  h:")
    assert parity(SMOOTH + twice.replace("RATE", "0.05"))["not_paired"] == ["h"]
    assert parity(SMOOTH + PLAN.replace("RATE", "0.05"))["not_paired"] == []


@pytest.mark.parametrize("dtype", ["f64", "f32"])
def test_junk_in_the_baseline_is_unknown(parity, dtype):
    zero = "cast(h * 0, dtype=i32)"
    junk = TRAIN.replace("ACTIVATION", f"h * sin(cast({zero} / {zero}, dtype=f32))")
    assert "junk" in parity(junk, "--dtype", dtype, status=3)["reason"]
