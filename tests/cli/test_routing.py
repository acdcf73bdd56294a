"""The ops and the syntax behind experts, rings and pipelines: their values, and their errors."""

import numpy as np
import pytest
from models import case, edited, parity

HEAD = """import context, moe, nn, optim
mesh m = [x=2, y=2]
mesh small = [z=2] ranks [4, 5]
mesh across = [p=2, q=2] ranks [3, 4, 5, 6]
"""


@pytest.fixture
def run(shardproof, write, tmp_path):
    """Gives the first result of a function, or its report if that must fail."""

    def run_function(function, status=0, **inputs):
        flags = []
        for name, tensor in inputs.items():
            np.save(tmp_path / f"{name}.npy", tensor)
            flags += ["--input", f"{name}={name}.npy"]
        path = write("a.shard", HEAD + function + "\n")
        done = shardproof("run", path, *flags, "--output", "out", status=status)
        return done.stdout + done.stderr if status else np.load(tmp_path / "out" / "result0.npy")

    return run_function


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("k", [1, 3, 9])
def test_top_k_gives_the_largest_first_and_ties_in_order(run, rng, k):
    scores = rng.integers(-2, 3, (5, 9)).astype("f4")
    scores[0, :3] = [-np.inf, np.inf, -np.inf]
    function = f"func f(a: f32[5@x, 9@y]) -> i64[5@x, {k}] {{ return top_k(a, k={k}) }}"
    assert np.array_equal(run(function, a=scores), np.argsort(-scores, kind="stable")[:, :k])


def test_top_k_chooses_nan_first_so_that_it_shows(run):
    function = "func f(a: f32[3]) -> i64[2] { return top_k(sqrt(a), k=2) }"
    assert run(function, a=np.array([4, -1, 1], "f4")).tolist() == [1, 0]


def test_argsort_is_stable(run, rng):
    ids = rng.integers(-3, 3, (3, 40)).astype("i4")
    function = "func f(a: i32[3@x, 40@y]) -> i64[3, 40] { return argsort(a) }"
    assert np.array_equal(run(function, a=ids), np.argsort(ids, kind="stable"))


@pytest.mark.parametrize("sizes", [[2, 4, 1], [3, 0, 2], [0, 0, 0]])
def test_grouped_products(run, rng, sizes):
    a, b, w = rng.normal(size=(7, 4)), rng.normal(size=(7, 5)), rng.normal(size=(3, 4, 5))
    # Rows after the last group belong to none.
    member = np.eye(4)[np.repeat(range(4), [*sizes, 7 - sum(sizes)]), :3]
    matmul = """func f(a: f64[7@x, 4@y], w: f64[3@x, 4@y, 5], n: i64[3]) -> f64[7, 5] {
      return grouped_matmul(a, w, n) }"""
    wanted = np.einsum("rg,ri,gio->ro", member, a, w)
    np.testing.assert_allclose(run(matmul, a=a, w=w, n=sizes), wanted, atol=1e-12)
    outer = """func f(a: f64[7@x, 4], b: f64[7, 5@y], n: i64[3]) -> f64[3, 4, 5] {
      return grouped_outer(a, b, n) }"""
    wanted = np.einsum("rg,ri,ro->gio", member, a, b)
    np.testing.assert_allclose(run(outer, a=a, b=b, n=sizes), wanted, atol=1e-12)


def exchange(counts="n", bound=6):
    """Four ranks with five rows each. It claims the rows that they are `wanted` to receive."""
    signature = "(a: f32[20@(x, y), 2], n: i64[4, 4], wanted: f32[24@(x, y), 2])"
    return f"""func f{signature} -> f32[24@(x, y), 2] {{ return wanted }}
    plan p{signature} -> f32[24@(x, y), 2] implements f {{
      return ragged_all_to_all(a, {counts}, bound={bound}, over=(x, y))
    }}"""


COUNTS = np.array([[1, 2, 0, 2], [0, 0, 0, 0], [3, 1, 0, 0], [2, 0, 0, 1]])


def test_ragged_all_to_all(run, rng):
    rows = rng.normal(size=(4, 5, 2)).astype("f4")
    pieces = [np.split(own, np.cumsum(sent)) for own, sent in zip(rows, COUNTS, strict=True)]
    wanted = np.zeros((4, 6, 2), "f4")
    for receiver in range(4):
        arrived = np.concatenate([sent[receiver] for sent in pieces])
        wanted[receiver, : len(arrived)] = arrived
    wanted = wanted.reshape(24, 2)
    assert np.array_equal(run(exchange(), a=rows.reshape(20, 2), n=COUNTS, wanted=wanted), wanted)


@pytest.mark.parametrize(
    ("counts", "bound", "kind", "cause"),
    [
        ("select(n == 3, 4, n)", 6, "out_of_range", "more than the 6 rows of the bound"),
        ("n", 0, "out_of_range", "bound= must be at least 1"),
        ("-n", 6, "out_of_range", "the count -1 is negative"),
        ("select(n == 3, 6, n * 0)", 6, "out_of_range", "more than the 5 rows of the operand"),
        ("n[0]", 6, "out_of_range", "a count for each pair of 4 ranks, not i64[4]"),
        ("n * (1 - rank / 3)", 6, "collective_mismatch", "member 3 has other counts than member 0"),
    ],
)
def test_bad_counts_are_a_fault_of_the_plan(run, counts, bound, kind, cause):
    report = run(exchange(counts, bound), n=COUNTS, status=1)
    assert f"a.shard:7:14: {kind}: " in report
    assert cause in report


@pytest.mark.parametrize(
    ("hint", "layout"),
    [
        ("shard(a, dim=0, over=y)", "8@y"),
        ("shard(a, dim=0, over=y, keep=1)", "8@(x, y)"),
        ("shard(a, dim=0, over=y, zigzag=1)", "8@zigzag(y)"),
        ("shard_as(a, like)", "8@(y, x)"),
    ],
)
def test_a_hint_gives_its_layout(shardproof, write, hint, layout):
    # A hint that gave any other layout would need one more move, after the sin.
    function = f"""func f(a: f32[8@x], like: f32[8@(y, x)]) -> f32[{layout}] {{
      return sin({hint}) }}"""
    steps = shardproof("run", write("a.shard", HEAD + function), "--trace").stdout
    for rank in steps.split("rank ")[1:5]:
        assert " sin -> " in [line for line in rank.splitlines() if "  line " in line][-1]


def test_idle_experts_are_recorded(shardproof):
    (result,) = parity(shardproof, case("moe/idle_experts"), "--steps", 3)
    load = np.array(result["recorded"]["tokens per expert"])
    assert load.shape == (3, 8)
    assert load[:, :3].all() and not load[:, 3:].any()
    assert load.sum(axis=1).tolist() == [4 * 8 * 2] * 3
    assert "dropped tokens" not in result["recorded"]


def test_dropped_tokens_are_recorded(shardproof, tmp_path):
    (result,) = parity(shardproof, case("moe/capacity"), "--steps", 1, "--export", "run")
    names = ["inputs/text", "weights/table", "weights/router"]
    text, table, router = (np.load(tmp_path / "run" / f"{name}.npy") for name in names)
    ids = np.argsort(-table[text[0, :, :-1]] @ router)[..., :2]
    load = np.array([np.bincount(sequence.ravel(), minlength=4) for sequence in ids])
    dropped = np.maximum(load - 4, 0).sum(axis=0)
    assert dropped.any()
    assert result["recorded"] == {
        "tokens per expert": [load.sum(axis=0).tolist()],
        "dropped tokens": [dropped.tolist()],
    }


def train(line):
    return f"""train t {{
  input a: f32[4@x, 8] = normal()
  weight w: f32[8, 8] = normal(std=0.3)
  h = linear(a, w)
  {line}
  loss = reduce(sin(h))
  grads = grad(loss, weights)
  return loss, grads, sgd(weights, grads, lr=0.01)
}}
"""


def test_records_of_one_name_add_up_within_a_step(shardproof, write):
    text = HEAD + train('for i in 1..4 { record("sum", arange(stop=2) * i + step) }')
    (result,) = parity(shardproof, write("a.shard", text), "--steps", 2)
    assert result["recorded"] == {"sum": [[0, 6], [3, 9]]}


@pytest.mark.parametrize(("gap", "status"), [("1e-6", 0), ("0.01", 1)])
def test_only_a_near_tie_takes_the_baselines_choice(shardproof, write, gap, status):
    text = f"""def choose(scores) {{ return top_k(scores, k=1) }} distributed {{
  return top_k(scores + cast_as(arange(stop=8), scores) * {gap} / 8, k=1)
}}
"""
    tied = "h = picked(h, choose(zeros_like(h) + 1))"
    (result,) = parity(shardproof, write("a.shard", HEAD + text + train(tied)), status=status)
    assert (result["replayed_choices"] > 0) == (status == 0)


def plan(line):
    return f"plan p(a: f32[4@x, 8]) -> f32[4@x, 8] {{\n  {line}\n  return a\n}}\n"


def with_weight(clause):
    return edited(train(""), "8] = normal(std", f"8] {clause} = normal(std")


def calling(call, *defs):
    return "\n".join([*defs, train(f"h = {call}")])


GROUPS = "reshape(w, shape=[2, 8, 4])"
HEADS = "reshape(h, shape=[4, 2, 2, 2])"
THROUGH_LOCAL = "def f(v, g: axes) { return v } distributed { return on_shards(%s) }"

# The text, a part of the line that is blamed, and the cause.
BAD_INPUT = [
    (train("i = top_k(h, k=9)"), "top_k", "k=9 is not within the last dim of f32[4, 8]"),
    (train("i = top_k(h, k=-1)"), "top_k", "k=-1 is not within"),
    (train("i = top_k(h)"), "top_k", "top_k needs k="),
    (train("i = top_k(arange(stop=3), k=1)"), "top_k", "top_k needs floats"),
    (train("i = top_k(reduce(h), k=1)"), "top_k", "f32[] has no dim -1"),
    (train("i = argsort(h)"), "argsort", "argsort needs integers"),
    (train("h = grouped_matmul(h, w, arange(stop=2))"), "grouped", "must have 2, 3 and 1 dims"),
    (train("h = grouped_outer(h, w, arange(stop=2))"), "grouped", "must equal dim 0 of"),
    (train(f"h = grouped_matmul(h, {GROUPS}, arange(stop=3))"), "grouped", "must equal"),
    (train(f"h = grouped_matmul(h, {GROUPS}, a[0])"), "grouped", "needs integers"),
    (train(f"h = grouped_matmul(h, {GROUPS}, arange(stop=2) + 2)"), "grouped", "than the 4 rows"),
    (train(f"h = grouped_matmul(h, {GROUPS}, arange(stop=2) - 1)"), "grouped", "-1 is negative"),
    (train("h = ragged_all_to_all(h, h, bound=2, over=x)"), "ragged", "belongs in a plan"),
    (plan("b = ragged_all_to_all(a, a, over=x)"), "ragged", "needs bound="),
    (train("i = shard(arange(stop=7), dim=0, over=y, even=1)"), "even", "7 does not divide into 2"),
    (train("i = shard(arange(stop=6), dim=0, over=y, zigzag=1)"), "zigzag", "6 does not divide"),
    (train("h = shard(h, dim=2, over=y)"), "shard(", "names one of 2 dims"),
    (train("h = shard_as(h, reduce(h))"), "shard_as", "differ in their number of dims"),
    (plan("a = shard_as(a, a)"), "shard_as", "belongs in a func"),
    (train(f"q = {HEADS}\nh = ring_attention(q, q, q, y)"), "ring_", "2 does not divide into 4"),
    (train("record(h, h)"), "record", "expected a name in quotes"),
    (train('h = record("a", h)'), "record", "record gives no value"),
    (train('record("a", weights)'), "record", "not the bundle"),
    (
        "func f(a: f32[4]) -> f32[4] { return a } distributed { return a }\n" + train(""),
        "distributed",
        "only a def can have a distributed block",
    ),
    (
        calling("f(h)", "def f(v) { return v } distributed { return all_reduce(v, over=x) }"),
        "all_reduce",
        "all_reduce belongs in a plan",
    ),
    ("local func f(a: f32[4]) -> f32[4] { return a }\n", "local", "expected 'def'"),
    (
        calling("f(h, x)", "local def f(v, g: axes) { return v }"),
        "f(h, x)",
        "belongs in a plan or in a def's distributed block",
    ),
    (
        calling("f(h, x)", "local def on_shards(v) { return v }", THROUGH_LOCAL % "v"),
        "distributed",
        "needs an argument of the kind axes",
    ),
    (
        calling("f(h, x)", "local def on_shards(g: axes) { return 1 }", THROUGH_LOCAL % "g"),
        "distributed",
        "needs a tensor argument",
    ),
    (train("b, c = moe_sub_mesh_tensors(h, dim=0)"), "moe_sub", "takes dim= and over="),
    (
        train("b, c = moe_sub_mesh_tensors(h, dim=0, over=x)\nh = b"),
        "moe_sub",
        "part 0 lies on the ranks [0, 1]; declare a mesh",
    ),
    (train("h = moe_global_mesh_tensor(h, dim=0, over=x)"), "moe_global", "takes 2 tensors here"),
    (plan("b, c = moe_sub_mesh_tensors(a, dim=0, over=x)"), "moe_sub", "belongs in a func"),
    (with_weight("on m shared(small)"), "shared", "mesh 'small' must have the shape of 'm'"),
    (with_weight("on m shared(across)"), "shared", "must have no rank in common"),
    (with_weight("on m shared(gone)"), "shared", "unknown mesh 'gone'"),
    (train('for i in 0..2 schedule "zb" { h = sin(h) }'), "schedule", '"gpipe" or "1f1b"'),
    (plan('for i in 0..2 schedule "1f1b" { a = a }'), "schedule", "belongs in a func"),
    (
        train('for j in 0..2 {\nfor i in 0..j schedule "1f1b" { h = sin(h) } }'),
        "schedule",
        "needs constant bounds",
    ),
]


@pytest.mark.parametrize(("text", "blamed", "cause"), BAD_INPUT, ids=[row[2] for row in BAD_INPUT])
def test_bad_input(shardproof, write, text, blamed, cause):
    text = HEAD + text
    first = shardproof("parity", write("a.shard", text), status=2).stderr.splitlines()[0]
    line = text[: text.index(blamed)].count("\n") + 1
    assert first.startswith(f"a.shard:{line}:")
    assert cause in first
