"""Mistakes in models are told in the user's terms, at the line that has them."""

import pytest

SHORT_GRADIENT = """{
  return v
} gradient(dy) {
  twice = dy * 2
  return slice(twice, dim=1, start=0, stop=2)  # here
}"""
ROWS = "f32[4@dp, 3]"
CALL = "loss = reduce(g(linear(x, w)))"


def model(body, before=""):
    return f"""import nn
mesh m = [dp=2]
{before}
train t {{
  input x: {ROWS} = normal()
  weight w: f32[3, 3] = normal()
  {body}
  return loss, grad(loss, weights), weights
}}
"""


@pytest.mark.parametrize(
    ("source", "status", "message"),
    [
        (
            model("y = w\nfor i in 0..2 { y = concat(y, y, dim=1) }  # here\nloss = reduce(y)"),
            2,
            "so y must keep its shape: it is f32[3, 6], not f32[3, 3]",
        ),
        (
            model(CALL, f"def g(v) {SHORT_GRADIENT}"),
            2,
            "gradient 1 must have the shape of its argument: it is f32[4, 2], not f32[4, 3]",
        ),
        (model(CALL, f"plan g(v: {ROWS}) -> {ROWS} {SHORT_GRADIENT}"), 1, "f32[2, 2]"),
        (
            model(
                CALL,
                f"def h(v) {SHORT_GRADIENT}\nplan g(v: {ROWS}) -> {ROWS} {{ return h(v) }}",
            ),
            1,
            "gradient 1 must have the shape of its argument: it is f32[2, 2], not f32[2, 3]",
        ),
        (
            model(
                CALL,
                f"local def h(v, group: axes) {SHORT_GRADIENT}\n"
                "def g(v) { return v } distributed { return h(v, dp) }",
            ),
            1,
            "f32[2, 2]",
        ),
        (
            model("loss = reduce(w * (arange(stop=3) * 0.1))  # here"),
            2,
            "mul: 0.1 is not a value of i64",
        ),
        (
            model(
                "q = full(shape=[2, 5, 6, 2], value=1, dtype=f32) * reduce(w)\n"
                "k = full(shape=[2, 5, 4, 2], value=1, dtype=f32)\n"
                "loss = reduce(attention(q, k, k))  # here"
            ),
            2,
            "cannot split dim 2 of f32[2, 5, 6, 2] into 4 by 1: 6 does not divide by 4",
        ),
    ],
)
def test_the_line_and_the_cause(shardproof, write, source, status, message):
    done = shardproof("parity", write("m.shard", source), "--steps", 1, status=status)
    line = source[: source.index("# here")].count("\n") + 1
    assert f"m.shard:{line}:" in done.stdout + done.stderr
    assert message in done.stdout + done.stderr


@pytest.mark.parametrize("flags", [[], ["--dtype", "bf16"], ["--dtype", "f64"]])
@pytest.mark.parametrize(
    "source",
    [
        model("loss: f32[] = mean_squared_error(linear(x, w), x)"),
        model("noise: f32[3] = random(arange(stop=3))\nloss = reduce(linear(x, w) * noise)"),
        model(
            "loss = g(linear(x, w))",
            f"func s(v: {ROWS}) -> f32[] {{ return reduce(widen(v)) }}\n"
            f"plan g(v: {ROWS}) -> f32[] partial(sum: dp) implements s {{\n"
            "return reduce(widen(v)) }",
        ),
    ],
)
def test_a_written_f32_suits_the_librarys_in_any_dtype(shardproof, write, source, flags):
    shardproof("parity", write("m.shard", source), "--steps", 2, *flags)


def test_a_loop_that_only_dtype_breaks_says_so(shardproof, write):
    start = "loss = full(shape=[], value=0, dtype=f32)\n"
    loop = "for i in 0..2 { loss = loss + mean_squared_error(linear(x, w), x) }"
    done = shardproof("parity", write("m.shard", model(start + loop)), "--dtype", "bf16", status=2)
    assert "--dtype" in done.stderr and "'loss = widen(loss)' before the loop" in done.stderr
    mended = model(start + "loss = widen(loss)\n" + loop)
    shardproof("parity", write("m.shard", mended), "--dtype", "bf16", "--steps", 2)
