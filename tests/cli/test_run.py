"""`.npy` files against NumPy's own reader and writer."""

import numpy as np
import pytest

TRANSPOSE = """mesh m = [x=2, y=3]
size N = 5, K = 4
func flip(a: {0}[N@x, K@y]) -> {0}[K@(x, y), N] {{
  return transpose(a, perm=[1, 0])
}}
"""
DTYPES = {"f64": "f8", "f32": "f4", "f16": "f2", "i64": "i8", "i32": "i4", "bool": "?"}


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("byte_order", "order"), [("<", "C"), (">", "F")])
def test_tensors_go_in_and_out(shardproof, write, tmp_path, dtype, byte_order, order):
    tensor = np.arange(-7, 14).reshape(7, 3).astype(byte_order + DTYPES[dtype], order=order)
    np.save(tmp_path / "a.npy", tensor)
    path = write("a.shard", TRANSPOSE.format(dtype))
    shardproof("run", path, "--input", "a=a.npy", "--output", "out")
    result = np.load(tmp_path / "out" / "result0.npy")
    assert result.dtype == np.dtype(DTYPES[dtype])
    assert np.array_equal(result, tensor.T)


@pytest.mark.parametrize(
    "tensor", [np.zeros((5, 4), "f8"), np.zeros(5, "f4"), np.zeros((6, 4), "f4")]
)
def test_an_input_that_does_not_fit_is_refused(shardproof, write, tmp_path, tensor):
    np.save(tmp_path / "a.npy", tensor)
    path = write("a.shard", TRANSPOSE.format("f32"))
    done = shardproof(
        "run", path, "--set", "N=5", "--input", "a=a.npy", "--output", "out", status=2
    )
    assert "a.npy" in done.stderr
    assert not (tmp_path / "out" / "result0.npy").exists()


def test_a_refusal_blames_the_file_and_no_default_size(shardproof, write, tmp_path):
    path = write("a.shard", "assume N % 5 == 0\n" + TRANSPOSE.format("f32"))
    for shape, message in [
        (5, "a.npy holds f32[5], but this argument needs f32 with 2 dims"),
        ((7, 4), "N=7 comes from the shape of a.npy"),
    ]:
        np.save(tmp_path / "a.npy", np.zeros(shape, "f4"))
        assert message in shardproof("run", path, "--input", "a=a.npy", status=2).stderr
