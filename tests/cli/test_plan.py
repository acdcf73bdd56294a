import pytest

OTHER = "other = [z=2] ranks [7, 1]"


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("f32[N@x, K@y]", "f32[N@y, K@x]"),
        ("bf16[S@zigzag(x), 3*H] partial(sum: y)", "bf16[S, 3*H@strided(y, 3)]"),
        ("f32[N@(x, y)] split(balanced)", "f32[N@z] on other"),
    ],
)
def test_a_printed_plan_verifies_runs_and_is_formatted(shardproof, write, source, target):
    done = shardproof("plan", "--mesh", "x=2,y=3", "--mesh", OTHER, "--from", source, "--to", target)
    path = write("plan.shard", done.stdout)
    assert "1 proved" in shardproof("verify", path).stdout
    shardproof("run", path)
    assert shardproof("fmt", path).stdout == done.stdout


def test_a_partitioned_file_verifies(shardproof, write):
    func = "func f(a: f32[N@x, K]) -> f32[N, K@x] { return reshard(a) }\n"
    done = shardproof("partition", write("a.shard", "mesh m = [x=4]\nsize N = 5, K = 3\n" + func))
    assert done.stdout.count("all_to_all(") == 1
    assert "gives the results of f" in shardproof("verify", write("b.shard", done.stdout)).stdout


@pytest.mark.parametrize("target", ["f32[N@q]", "f32[N@(x, x)]", "f32[N + 1]", "f32[N", "f32[N, N]"])
def test_a_bad_type_prints_no_plan(shardproof, target):
    done = shardproof("plan", "--mesh", "x=2", "--from", "f32[N@x]", "--to", target, status=2)
    assert not done.stdout
    assert "--to" in done.stderr
