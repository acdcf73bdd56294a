import json
import re
import shlex

import pytest

HEAD = """mesh m = [dp=2, fsdp=2, tp=2, one=1]
rules [batch=(dp, fsdp), mlp=tp, embed=(fsdp, tp)]
rules [embed=fsdp, length=(), length=dp, left=one, right=(one, dp), right=tp, tp=dp]
"""
RULES = "logical_axis_rules: [[embed, fsdp]]\n"


def identity(written, head=HEAD):
    return f"{head}func f(a: {written}) -> {written} {{ return a }}\n"


@pytest.fixture
def partition(shardproof, write):
    """Gives the mesh and the first type that are printed, or else the errors."""

    def run(source, *flags, config=None, status=0):
        if config is not None:
            flags += ("--rules", write("c.yml", config))
        done = shardproof("partition", write("a.shard", source), *flags, status=status)
        if status != 0:
            return done.stderr
        mesh = re.search(r"mesh m = \[(.*)\]", done.stdout)[1]
        return mesh, re.search(r"func f\(a: (.*)\) ->", done.stdout)[1]

    return run


@pytest.fixture
def model(cases):
    return cases.parent / "moe" / "logical_axes.shard"


@pytest.mark.parametrize(
    "written, resolved",
    [
        ("f32[8@batch, 8@length]", "f32[8@(dp, fsdp), 8]"),
        ("f32[8@embed]", "f32[8@(fsdp, tp)]"),
        ("f32[8@embed, 8@mlp]", "f32[8@fsdp, 8@tp]"),
        ("f32[3@embed, 8@batch]", "f32[3, 8@(dp, fsdp)]"),
        ("f32[8@length]", "f32[8]"),
        ("f32[8@right, 8@left]", "f32[8@tp, 8@one]"),
        ("f32[8@embed, 7@tp]", "f32[8@fsdp, 7@tp]"),
        ("f32[8@embed] partial(sum: tp)", "f32[8@fsdp] partial(sum: tp)"),
        ("f32[8@zigzag(embed), 8@zigzag(length)]", "f32[8@zigzag((fsdp, tp)), 8]"),
        ("f32[6@strided(mlp, 3)]", "f32[6@strided(tp, 3)]"),
    ],
)
def test_resolution(partition, written, resolved):
    assert partition(identity(written))[1] == resolved


@pytest.mark.parametrize(
    "source, message",
    [
        (identity("f32[8@embed, 8@embed]"), "logical axis 'embed' is used twice"),
        (identity("f32[8@embedd]"), "did you mean 'embed'?"),
        (identity("f32[8@(embed, dp)]"), "it stands alone"),
        (identity("f32[6@batch]"), "6 over 4 ranks (dp=2, fsdp=2)"),
        (identity("f32[6@zigzag(mlp)]"), "6 over 2 ranks (tp=2), with two chunks each"),
        (identity("f32[6@strided(mlp, 2)]"), "a block of 3 over 2 ranks"),
        (identity("f32[extent(length)]"), "'length' is unsharded"),
        (identity("f32[8@mlp] on n", HEAD + "mesh n = [z=2]\n"), "mesh 'n' has no such axis"),
        (identity("f32[8]", HEAD + "rules [a=fsdq]\n"), "4:10: error: no mesh has an axis 'fsdq'"),
        (identity("f32[8]", HEAD + "rules [a=(dp, dp)]\n"), "axis 'dp' is used twice"),
        (identity("f32[8@a]", HEAD + "rules [a]\n"), "expected a name and its mesh axes"),
        (identity("f32[8]", HEAD + "rules [a=2]\n"), "expected an axis name"),
        (
            HEAD + "plan p(a: f32[8]) -> f32[8] {\nlet r = rank_at(batch=0)\nreturn a }\n",
            "rank_at takes single axes",
        ),
    ],
)
def test_errors(partition, source, message):
    assert message in partition(source, status=2)


def test_an_imported_file_has_no_rules(partition, write):
    write("b.shard", "rules [a=dp]\n")
    source = identity("f32[8]", 'import "b.shard"\n' + HEAD)
    assert "only imports and defs" in partition(source, status=2)


def test_128_experts_over_256_ranks_are_refused(shardproof, model):
    flags = ["--rules", model.with_suffix(".yml"), "--set", "E=128", "--devices", 512]
    errors = shardproof(
        "parity", model, *flags, "--set", "B=256", "--set", "D=256", status=2
    ).stderr
    message = "error: 'exp' does not divide evenly: 128 over 256 ranks (fsdp=256)"
    assert f"logical_axes.shard:13:26: {message}" in errors


def test_a_size_must_divide(shardproof, write):
    path = write("a.shard", identity("f32[N@batch]", HEAD + "size N = 8\n"))
    assert "N % 4 == 0" in shardproof("verify", path).stdout
    assert "6 over 4 ranks" in shardproof("run", path, "--set", "N=6", status=2).stderr
    path = write("a.shard", identity("f32[N + 1@batch]", HEAD + "size N = 8\n"))
    assert "9 over 4 ranks" in shardproof("verify", path, status=2).stderr


def test_a_logical_name_stands_for_a_group(shardproof, write):
    source = """def join(x, group: axes) { return all_gather(x, dim=0, over=group) }
plan direct(a: f32[8@embed]) -> f32[8] { return all_gather(a, dim=0, over=m.embed) }
plan called(a: f32[2*extent(batch)@batch]) -> f32[8] { return join(a, batch) }
"""
    path = write("a.shard", HEAD + source)
    shardproof("verify", path)


def test_fmt(shardproof, write):
    path = write("a.shard", "rules[ batch = ( dp,fsdp ),\nlength = ( ) ,mlp= tp]\n")
    wanted = "rules [batch=(dp, fsdp),\n       length=(), mlp=tp]\n"
    assert shardproof("fmt", path).stdout == wanted


def test_crlf_and_byte_order_marks(partition):
    def windows(text):
        return "\ufeff" + text.replace("\n", "\r\n")

    source = windows(identity("f32[8@embed]"))
    config = windows("mesh_axes:\n  - fsdp\nici_fsdp_parallelism: 4\n" + RULES)
    assert partition(source)[1] == "f32[8@(fsdp, tp)]"
    assert partition(source, config=config) == ("fsdp=4", "f32[8@fsdp]")


def test_a_config_replaces_the_rules(partition):
    config = "logical_axis_rules: [[mlp, null], [mlp, tp], [new, dp], [embed, [tp]], [x, gone]]"
    source = identity("f32[8@batch, 8@mlp, 8@embed, 8@new]")
    assert partition(source, config=config)[1] == "f32[8, 8, 8@tp, 8@dp]"
    assert "names 'gone'" in partition(identity("f32[8@x]"), config=config, status=2)


def sized(**sizes):
    lines = [f"{key}_parallelism: {size}\n" for key, size in sizes.items()]
    return RULES + "mesh_axes: [data, stage, fsdp]\n" + "".join(lines)


@pytest.mark.parametrize(
    "config, flags, extents",
    [
        (sized(ici_fsdp=-1), [], (1, 1, 8)),
        (sized(ici_fsdp=-1, ici_pipeline=2, dcn_data=-1), [], (1, 2, 4)),
        (sized(ici_fsdp=-1, dcn_fsdp=2, dcn_data=3), ["--devices", 12], (3, 1, 4)),
        (sized(ici_fsdp=-1, dcn_data=-1) + "num_slices: 4\n", [], (4, 1, 2)),
        (sized(ici_fsdp=2, dcn_data=-1) + "num_slices: -1\n", [], (4, 1, 2)),
        (sized(ici_data=3, ici_tensor=1), [], (3, 1, 1)),
    ],
)
def test_a_config_replaces_the_mesh(partition, config, flags, extents):
    mesh, _ = partition(identity("f32[8@embed]"), *flags, config=config)
    assert mesh == "data={}, stage={}, fsdp={}".format(*extents)


def test_base_config(partition, write):
    write("base.yml", sized(ici_fsdp=-1, ici_data=4))
    write("sub/middle.yml", "base_config: base.yml\nici_data_parallelism: 2\n")
    config = "base_config: sub/middle.yml\nlogical_axis_rules: [[mlp, data]]\n"
    mesh, resolved = partition(identity("f32[8@embed, 8@mlp]"), config=config)
    assert (mesh, resolved) == ("data=2, stage=1, fsdp=4", "f32[8, 8@data]")


@pytest.mark.parametrize(
    "config, flags, message",
    [
        ("a: 1\nb: [1, 2}\n", [], "c.yml:2:9: bad YAML"),
        ("a: " + "[" * 5000, [], "bad YAML"),
        (RULES + 'a: "open\nmesh_axes: [x]\n', [], "c.yml:3:15: bad YAML"),
        ("", [], "c.yml:1:1: expected lines"),
        (RULES + "a: &p {b: 2}\n<<: *p\n", [], "c.yml:3:1: merge keys are not read"),
        (RULES + "---\nb: 2\n", [], "c.yml:3:1: a config is one YAML document"),
        ("steps: 3\n", [], "c.yml:1:1: the file has neither"),
        (RULES + RULES, [], "c.yml:2:1: the key 'logical_axis_rules' is there twice"),
        ("logical_axis_rules:\nb: 1\n", [], "c.yml:1:1: expected a list of rules"),
        ("logical_axis_rules:\n  - [a, b, c]\n", [], "c.yml:2:5: expected a rule"),
        ("logical_axis_rules: [[a, [[b]]]]\n", [], "c.yml:1:27: expected the name of a mesh"),
        ("mesh_axes: [a, a]\n", [], "c.yml:1:16: the mesh has two axes"),
        ("mesh_axes: [a-b]\n", [], "c.yml:1:13: 'a-b' cannot be"),
        ("base_config: c.yml\n", [], "c.yml:1:14: base_config forms a cycle"),
        ("base_config: no_such_base.yml\n", [], "c.yml:1:14: cannot find"),
        (sized(ici_fsdp=0), [], "c.yml:3:23: expected a size"),
        (sized(ici_fsdp=1.5), [], "c.yml:3:23: expected a size"),
        (sized(ici_data=-1, ici_fsdp=-1), [], "c.yml:4:23: only one ici size may be -1"),
        (sized(ici_stage=2), [], "says 'pipeline'"),
        (sized(ici_data=3, ici_fsdp=-1), [], "need a multiple of 3 devices, not 8"),
        (sized(ici_data=2), ["--devices", 4], "need 2 devices, not 4"),
        (sized(dcn_data=2) + "num_slices: 3\n", [], "need 2 slices, not 3"),
        (sized(ici_data=2**20, dcn_data=2**20), [], "over the limit"),
        (sized(), ["--devices", 0], "--devices must be from 1"),
        (RULES, ["--devices", 4], "--devices needs --rules"),
        (None, ["--rules", "gone.yml"], "gone.yml: cannot read"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_configs(partition, config, flags, message):
    assert message in partition(identity("f32[8]"), *flags, config=config, status=2)


def test_a_counterexample_repeats_under_the_config(shardproof, write):
    plan = "size N = 8\nplan p(a: f32[N@embed]) -> f32[N] { return a }\n"
    flags = ["--rules", write("my rules.yml", sized(ici_fsdp=-1)), "--devices", 2]
    report = shardproof("verify", write("a.shard", HEAD + plan), *flags, status=1).stdout
    command = re.search("repeat with: shardproof (.*)", report)[1]
    assert command.endswith("--rules 'my rules.yml' --devices 2")
    assert "on 2 simulated ranks" in shardproof(*shlex.split(command), status=1).stdout


@pytest.mark.parametrize("devices", [None, 4])
def test_the_case_matches_and_learns(shardproof, model, devices):
    flags = ["--rules", model.with_suffix(".yml"), "--devices", devices] if devices else []
    (result,) = json.loads(shardproof("parity", model, *flags, "--json").stdout)["results"]
    assert (result["verdict"], result["ranks"]) == ("match", devices or 8)
    assert result["loss"][-1] < result["loss"][0] / 2
    assert ("--devices 4" in result["command"]) == bool(devices)
