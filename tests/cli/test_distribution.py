"""What each rank holds and does, from the simulator's trace.

Equal values would also come of gathering everything, or of running microbatches one by one.
"""

import json
import math
import re
from collections import defaultdict
from dataclasses import dataclass

import pytest
from models import case, edited, parity, settings


@dataclass
class Step:
    op: str
    # Empty unless it makes or sends floats.
    shape: tuple[int, ...]
    # The members of a collective, or the other end of a message.
    peers: tuple[int, ...]


def integers(pattern, text):
    found = re.search(pattern, text)
    return tuple(map(int, re.findall(r"\d+", found[1]))) if found else ()


@pytest.fixture
def trace(shardproof, write):
    """Gives the steps of each rank."""

    def run(text, **values):
        done = shardproof("run", write("a.shard", text), *settings(**values), "--trace", "--json")
        (result,) = json.loads(done.stdout)["results"]
        ranks = defaultdict(list)
        for entry in result["trace"]:
            line = entry["step"]
            op = re.match(r"(?:\w+ = )?(\w+)", line)[1]
            shape = integers(r"f\d+\[([^]]*)\]$", line)
            peers = integers(r"(among \[.*?\]|\b(?:to|from)=\d+)", line)
            ranks[entry["rank"]].append(Step(op, shape, peers))
        assert len(ranks) == result["ranks"]
        return ranks

    return run


# A rank's stretch of the sequence is longer than any other dim.
CP, S, K = 4, 136, 4
RING_CALL = "ring_attention(q, k, project_heads(h, wv[l]), group=cp"


def beyond_own_stretch(steps):
    """Leaves out RoPE's tables, which are smaller than the keys of one head of one sequence."""
    return [s for s in steps if max(s.shape, default=0) > S // CP and math.prod(s.shape) >= S * K]


@pytest.mark.parametrize("name", ["ring", "ring_bidirectional"])
def test_in_a_ring_no_rank_holds_all_keys(trace, name):
    text = case(f"context_parallel/{name}").read_text()
    for steps in trace(text, CP=CP, S=S, K=K, L=1, DP=1).values():
        assert beyond_own_stretch(steps) == []
        # Nothing of another rank's is kept for later: keys and values go round in the forward pass,
        # when the loop over layers repeats it, and in the backward pass with their gradients.
        hops = [step for step in steps if step.op == "permute"]
        assert len(hops) == 2 * (3 * (CP - 1) + CP)
        assert {(step.shape[1], len(step.peers)) for step in hops} == {(S // CP, CP)}


def test_gathered_keys_show_in_the_trace(trace):
    gathering = "attention(q, unshard(k, dim=1), project_heads(h, wv[l])"
    text = edited(case("context_parallel/ring").read_text(), RING_CALL, gathering)
    for steps in trace(text, CP=CP, S=S, K=K, L=1, DP=1).values():
        assert (2, S, 1, K) in [step.shape for step in beyond_own_stretch(steps)]


def test_under_ulysses_a_rank_holds_the_whole_sequence_of_its_own_heads(trace):
    text = case("context_parallel/ulysses").read_text()
    for steps in trace(text, CP=CP, S=S, K=K, L=1, DP=1).values():
        arriving = [step for step in beyond_own_stretch(steps) if step.peers]
        assert {step.op for step in arriving} == {"all_to_all"}
        # One head of keys or values, and the two heads of queries that it serves.
        assert {step.shape for step in arriving} == {(2, S, 1, K), (2, S, 2, K)}


# Only an expert's matrices have a multiple of D * F elements.
EP, OWN, D, F = 4, 2, 11, 7


def of_other_experts(steps):
    def is_foreign(step):
        columns = {peer % EP for peer in step.peers}
        is_message = step.op in ("send", "recv")
        return math.prod(step.shape) > OWN * D * F or len(columns) > 1 or is_message

    matrices = [step for step in steps if step.shape and math.prod(step.shape) % (D * F) == 0]
    assert matrices
    return list(filter(is_foreign, matrices))


@pytest.mark.parametrize(
    ("name", "exchange"),
    [
        ("dropless", "ragged_all_to_all"),
        ("idle_experts", "ragged_all_to_all"),
        ("capacity", "all_to_all"),
    ],
)
def test_no_rank_holds_the_experts_of_another(trace, name, exchange):
    for steps in trace(case(f"moe/{name}").read_text(), EP=EP, E=OWN * EP, D=D, F=F).values():
        assert of_other_experts(steps) == []
        # Tokens go out and come back, and so do their gradients.
        tokens = [step for step in steps if step.op == exchange and D in step.shape]
        assert [len(step.peers) for step in tokens] == [EP] * 4


def test_gathered_experts_show_in_the_trace(trace):
    text = edited(
        case("moe/dropless").read_text(),
        "experts(x, ids, gates, gate, up, down, group=ep)",
        "weighted_experts(x, ids, gates, unshard(gate, dim=0), up, down)",
    )
    for steps in trace(text, EP=EP, E=OWN * EP, D=D, F=F).values():
        assert (OWN * EP, D, F) in [step.shape for step in of_other_experts(steps)]


def test_paddles_experts_stay_on_their_sub_meshes(trace):
    for steps in trace(case("moe/paddle_sub_meshes").read_text()).values():
        assert {step.shape for step in steps if step.peers} == {(), (32, 16)}


def pipeline(stages, schedule, shared=None):
    """Stages of two ranks, in which a forward pass has one sin and a backward pass one cos.

    `shared` gives, by the width of a weight, the stages that use it. Clipping always bites.
    """
    shared = shared or {}
    lines = ["import nn, optim", "param M = 4"]
    lines += [f"mesh s{s} = [dp=2] ranks [{2 * s}, {2 * s + 1}]" for s in range(stages)]
    lines += ["train stages {", "input x: f32[2*M@dp, 3] on s0 = normal()"]
    lines += [f"weight own{s}: f32[3, 3] on s{s} = normal()" for s in range(stages)]
    for width, (home, *others) in shared.items():
        copies = ", ".join(f"s{s}" for s in others)
        lines += [f"weight w{width}: f32[3, {width}] on s{home} shared({copies}) = normal(std=0.3)"]
    lines += ["loss = full(shape=[], value=0, dtype=f32)", "grads = accumulator(weights)"]
    lines += [f'for i in 0..M schedule "{schedule}" {{', "h = microbatch(x, i, count=M)"]
    for s in range(stages):
        lines += [f"h = sin(linear(shard(h, dim=0, over=s{s}.dp), own{s}))"]
        used = [f"w{width}" for width, users in shared.items() if s in users]
        lines += [f'h = h + einsum("bf,df->bd", linear(h, {w}), {w})' for w in used]
    lines += ["part = reduce(h * h)", "loss = accumulate(loss, part)"]
    lines += ["grads = accumulate(grads, grad(part, weights))", "}"]
    lines += ["return loss, grads, sgd(weights, clip_by_global_norm(grads, 0.01), lr=1)", "}"]
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    ("schedule", "orders"),
    [
        ("gpipe", ["FFFFBBBB"] * 3),
        ("1f1b", ["FFFBFBBB", "FFBFBFBB", "FBFBFBFB"]),
        ("1f1b", ["FFFFBFBFBBBB", "FFFBFBFBFBBB", "FFBFBFBFBFBB", "FBFBFBFBFBFB"]),
        ("1f1b", ["FFBB", "FFBB", "FFBB", "FBFB"]),
    ],
)
def test_stages_run_in_the_order_that_is_reported(shardproof, write, trace, schedule, orders):
    stages, count = len(orders), orders[0].count("F")
    text = pipeline(stages, schedule)
    for rank, steps in trace(text, M=count).items():
        passes = [{"sin": "F", "cos": "B"}.get(step.op, "") for step in steps]
        assert "".join(passes) == orders[rank // 2]

    (result,) = parity(shardproof, write("a.shard", text), *settings(M=count), "--steps", 1)
    slots = {(w["stage"], w["pass"], w["microbatch"]): w["slot"] for w in result["schedule"]}
    for stage, order in enumerate(orders):
        own = sorted((slot, work) for work, slot in slots.items() if work[0] == f"s{stage}")
        assert "".join(direction[0].upper() for _, (_, direction, _) in own) == order
    for microbatch in range(count):
        path = [slots[f"s{s}", "forward", microbatch] for s in range(stages)]
        path += [slots[f"s{s}", "backward", microbatch] for s in reversed(range(stages))]
        assert path == sorted(set(path))
    # Both schedules idle only while the pipeline fills and drains.
    assert max(slots.values()) + 1 == 2 * (count + stages - 1)


def test_stages_are_ordered_by_their_data_and_not_by_their_declarations(trace):
    lines = pipeline(3, "1f1b").splitlines()
    lines[2:5] = [lines[4], lines[2], lines[3]]
    for rank, steps in trace("\n".join(lines), M=4).items():
        passes = [{"sin": "F", "cos": "B"}.get(step.op, "") for step in steps]
        assert "".join(passes) == ["FFFBFBBB", "FFBFBFBB", "FBFBFBFB"][rank // 2]


@pytest.mark.parametrize("schedule", ["gpipe", "1f1b"])
def test_each_shared_weight_has_one_all_reduce_among_its_copies(shardproof, write, trace, schedule):
    shared = {4: (0, 3), 5: (0, 1, 2, 3), 6: (2, 1), 7: (0, 3), 8: (1, 2, 3)}
    text = pipeline(4, schedule, shared)
    for rank, steps in trace(text).items():
        stage, row = divmod(rank, 2)
        between_stages = [
            (step.shape[1], step.op, sorted(step.peers))
            for step in steps
            if step.shape in [(3, width) for width in shared]
            and any(peer // 2 != stage for peer in step.peers)
        ]
        assert sorted(between_stages) == [
            (width, "all_reduce", sorted(2 * user + row for user in users))
            for width, users in shared.items()
            if stage in users
        ]

    (result,) = parity(shardproof, write("a.shard", text), "--steps", 3)
    compared = {tensor["name"] for tensor in result["tensors"]}
    assert {f"the updated w{width}" for width in shared} <= compared
