"""Real processes against the simulator: over MPI, and on doubles of CUDA and NCCL."""

import json
import re
import subprocess

import numpy as np
import pytest
from backends import BACKENDS, MPIRUN, require_built
from models import CASES, PROGRAM, case, settings

MOST_RANKS = 8

EVERY_COLLECTIVE = """param P = 3
size N = 6
mesh m = [x=P]
func moves(a: {0}[N@x, 5], b: {0}[N, 5] partial({1}: x)) -> (
    {0}[N, 5], {0}[N, 5@x], {0}[N, 5], {0}[N, 5@x]) {{
  return a, a, b, b
}}
"""
SUMS = EVERY_COLLECTIVE.format("f32", "sum")

on_each_backend = pytest.mark.parametrize("backend", BACKENDS, indirect=True)
on_doubles = pytest.mark.parametrize("backend", ["cuda"], indirect=True)
on_mpi = pytest.mark.parametrize("backend", ["mpi"], indirect=True)


def result_of(done):
    [result] = json.loads(done.stdout)["results"]
    return result


@on_each_backend
@pytest.mark.parametrize("path", sorted(CASES.glob("reshard/*.shard")), ids=lambda path: path.stem)
def test_reshards_end_as_in_the_simulator(shardproof, backend, path):
    compared = 0
    for claim in json.loads(shardproof("verify", path, "--json").stdout)["results"]:
        arguments = ["run", path, "--name", claim["name"], "--json"]
        done = shardproof(*arguments, status=None)
        simulated = result_of(done)
        if simulated["ranks"] > MOST_RANKS:
            continue
        real = result_of(backend.run(*arguments, status=done.returncode))
        # A plan that could hang is never launched.
        is_launched = simulated.get("kind", "wrong_value") == "wrong_value"
        assert (real.pop("backend", None) is not None) == is_launched
        assert real == simulated
        compared += 1
    assert compared > 0


@on_each_backend
@pytest.mark.parametrize(
    ("dtype", "op"),
    [("bf16", "avg"), ("f16", "sum"), ("f64", "min"), ("i32", "sum"), ("i64", "max")],
)
def test_dtypes_and_reductions_with_empty_shards(backend, write, dtype, op):
    path = write("a.shard", EVERY_COLLECTIVE.format(dtype, op))
    assert "every message as in the simulator" in backend.run("run", path, "--set", "N=2").stdout


@on_each_backend
@pytest.mark.parametrize(
    "model",
    [
        "dense/llama_uneven",
        "moe/dropless",
        "moe/idle_experts",
        "context_parallel/ring",
        "pipeline/one_forward_one_backward",
    ],
)
def test_training_matches_three_ways(backend, model):
    result = result_of(
        backend.run("parity", case(model), "--steps", "2", "--dtype", "f64", "--json")
    )
    real = result["backend"]
    assert (result["verdict"], real["name"]) == ("match", backend.name)
    assert real["loss"] == pytest.approx(result["baseline_loss"], rel=1e-10)
    assert [each["name"] for each in real["tensors"]] == [
        each["name"] for each in result["tensors"]
    ]


@on_each_backend
def test_a_product_may_underflow_in_one_order_only(backend, write, tmp_path):
    text = """mesh m = [x=4]
    plan product(a: f16[2] partial(prod: x)) -> f16[2] {
      return all_reduce(a, op=prod, over=x)
    }"""
    np.save(tmp_path / "a.npy", np.array([[1e-4, 200]] * 2 + [[200, 1e-4]] * 2, "f2"))
    done = backend.run("run", write("a.shard", text), "--input", "a=a.npy", status=None)
    assert "all_reduce gave" not in done.stdout and done.returncode < 2


@on_doubles
def test_a_near_tie_that_rounding_turns_is_blamed_on_the_backend(backend, write):
    text = """mesh m = [x=4]
    func above(a: bf16[2000] partial(sum: x)) -> bool[2000] { return greater(a, 1) }"""
    done = backend.run("run", write("a.shard", text), status=1)
    assert re.search("on cuda but not in the simulator: .* rounding may be the cause", done.stdout)


@on_mpi
def test_an_output_folder_that_cannot_be_made_is_refused(backend, write):
    flags = ["--no-compare", "--output", "a.shard/out"]
    done = backend.run("run", write("a.shard", SUMS), *flags, status=2)
    assert "cannot make a.shard/out" in done.stderr


@on_mpi
def test_all_strategies_together_on_32_processes(backend):
    done = backend.run("parity", case("combined/moe_transformer"), "--steps", "1")
    assert "and as 32 MPI processes" in done.stdout


@on_mpi
def test_a_fault_of_the_plan_is_not_blamed_on_the_backend(backend):
    path = case("bugs/gradient_summed_not_averaged")
    result = result_of(backend.run("parity", path, "--steps", "1", "--json", status=1))
    assert (result["verdict"], result["backend"]["fails_alone"]) == ("mismatch", False)


@on_mpi
def test_the_report_shows_all_three_runs(backend, tmp_path):
    backend.run("parity", case("dense/mlp_block_plan"), "--steps", "2", "--report", "r.html")
    page = (tmp_path / "r.html").read_text()
    for words in ["baseline<", "simulator<", ">mpi<", "The same on mpi", "MPI processes"]:
        assert words in page


@on_doubles
@pytest.mark.parametrize(
    ("gpus", "flags", "words"),
    [
        (1, [], "3 NCCL ranks sharing 1 GPU (double)"),
        (2, [], "3 NCCL ranks sharing 2 GPUs (double)"),
        (4, [], "3 NCCL ranks with 3 GPUs (double)"),
        (1, ["--one-process"], "3 ranks in one process on one double, with copies for collectives"),
    ],
)
def test_the_output_says_what_ran(backend, write, gpus, flags, words):
    done = backend.run("run", write("a.shard", SUMS), *flags, DOUBLE_GPUS=gpus)
    assert f" on {words}" in done.stdout


@on_doubles
@pytest.mark.parametrize(
    ("fault", "op"), [("flipped_bit", "all_gather"), ("added_twice", "all_reduce")]
)
def test_a_transport_that_changes_data_is_caught(backend, write, fault, op):
    done = backend.run("run", write("a.shard", SUMS), status=1, DOUBLE_FAULT=fault)
    assert re.search(rf"a.shard:\d+:\d+: wrong_value: {op} gave rank \d", done.stdout)


@on_doubles
def test_a_fault_of_the_backend_alone_is_called_that(backend):
    arguments = ["parity", case("dense/mlp_block_plan"), "--steps", "1", "--json"]
    result = result_of(backend.run(*arguments, status=1, DOUBLE_FAULT="added_twice"))
    assert result["backend"]["fails_alone"]
    assert result["message"].startswith("on cuda but not in the simulator: ")


@on_each_backend
def test_ranks_can_keep_to_their_own_shards(backend, write, tmp_path):
    tensor = np.arange(30, dtype="f4").reshape(6, 5)
    np.save(tmp_path / "a.npy", tensor)
    flags = ["--no-compare", "--input", "a=a.npy", "--output", "out", "--json"]
    assert result_of(backend.run("run", write("a.shard", SUMS), *flags))["verdict"] == "ran"
    shards = [np.load(tmp_path / "out" / f"result1.rank{rank}.npy") for rank in range(3)]
    assert np.array_equal(np.concatenate(shards, axis=1), tensor)


@on_each_backend
def test_under_mpirun_the_processes_are_the_jobs(backend, write):
    require_built("mpi")
    path = write("a.shard", SUMS)
    done = backend.run("run", path, launcher=[*MPIRUN, "4"])
    assert done.stdout.count("every message as in the simulator") == 1
    done = backend.run("run", path, launcher=[*MPIRUN, "2"], status=2)
    assert "the plan has 3 ranks, but the job only 2 processes" in done.stderr


@on_mpi
def test_under_mpirun_one_job_serves_several_plans(backend):
    arguments = [
        "parity",
        case("context_parallel/ulysses"),
        "--steps",
        "1",
        *settings(CP="2,3", DP=1, TP=1),
    ]
    assert "2 match" in backend.run(*arguments, launcher=[*MPIRUN, "3"]).stdout


def test_without_a_gpu_cuda_is_refused_with_the_reason(write, tmp_path):
    done = subprocess.run(
        [PROGRAM, "run", tmp_path / write("a.shard", SUMS), "--backend", "cuda"],
        env={"CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 2
    assert re.search(r"there is no GPU: \w|is built where CUDA", done.stderr)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--backend", "tpu"], "choose sim, mpi or cuda"),
        (["--one-process"], "--one-process needs --backend"),
        (["--no-compare"], "--no-compare needs --backend"),
        (["--backend", "mpi", "--timeout", "0"], "--timeout must be from 1"),
        (["--backend", "mpi", "--element", "0:0:0,0"], "cannot run on a backend"),
    ],
)
def test_flags_that_make_no_sense_are_refused(shardproof, write, flags, message):
    assert message in shardproof("run", write("a.shard", SUMS), *flags, status=2).stderr


@on_mpi
def test_too_many_processes_are_refused(backend, write):
    done = backend.run("run", write("a.shard", SUMS), "--set", "P=129", status=2)
    assert "over the limit of 128 processes" in done.stderr
