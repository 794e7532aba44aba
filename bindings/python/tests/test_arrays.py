"""What is accepted as an array, and what is refused."""

import gc
import sys
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gamhal

A, B, X = np.array([[4.0, 2], [2, 3]]), np.array([8.0, 8]), [1, 2]


def misaligned(a):
    copy = np.zeros(a.nbytes + 1, np.uint8)[1:].view(a.dtype).reshape(a.shape)
    copy[...] = a
    return copy


def field_of_records(a):
    records = np.zeros(a.shape, [("value", "f8"), ("other", "i4")])
    records["value"] = a
    return records["value"]


def read_only(a):
    return np.frombuffer(a.tobytes()).reshape(a.shape)


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        np.ma.array,
        misaligned,
        field_of_records,
        read_only,
        lambda a: a.astype(int).tolist(),
        lambda a: np.flip(np.flip(a).copy()),
        lambda a: np.repeat(a, 3, axis=-1)[..., ::3],
        lambda a: pd.DataFrame(a) if a.ndim == 2 else pd.Series(a),
        lambda a: np.vectorize(Fraction)(a),
        *(lambda a, t=t: a.astype(t) for t in (">f8", "f2", "g", "i1", "i4", "i8", "u8")),
    ],
)
def test_any_host_array_works(device, convert):
    x = gamhal.cholesky_solve(convert(A), convert(B), device=device).x
    assert type(x) is np.ndarray and x.dtype == np.float64
    assert_allclose(x, X, rtol=1e-14)
    assert_allclose(gamhal.CholeskyPlan(2, device=device).factor_and_solve(convert(A), convert(B)), X, rtol=1e-14)


def test_random_strides(kind, device, rng, spd):
    for _ in range(12):
        a, b = spd(3, (2, 2)), rng.standard_normal((2, 2, 3, 2))
        given = []
        for array in a, b:
            order = rng.permutation(4)
            steps = rng.choice([1, 2] if kind.name.startswith("torch") else [1, 2, -1], 4)
            slices = tuple(slice(None, None, int(step)) for step in steps)
            wide = np.zeros(np.array(array.shape)[order] * abs(steps))
            wide[slices] = array.transpose(order)
            back = np.argsort(order).tolist()
            if kind.name in ("resident", "jax", "jax_cpu"):  # They are always dense.
                given.append(kind.put(wide[slices].transpose(back)))
            else:
                strided = kind.put(wide)[slices]
                given.append(strided.permute(back) if kind.name.startswith("torch") else strided.transpose(back))
        assert_allclose(kind.get(gamhal.cholesky_solve(*given, device=device).x), np.linalg.solve(a, b), atol=1e-14)


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize(("batch", "n", "columns"), [((), 5, ()), ((2, 3), 4, (2,)), ((0,), 3, ()), ((2,), 0, (1,))])
def test_ready_arrays_give_the_bits_of_the_general_path(kind, device, rng, spd, dtype, batch, n, columns):
    a, b = kind.put(spd(n, batch).astype(dtype)), kind.put(rng.standard_normal((*batch, n, *columns)).astype(dtype))
    for solver, arguments in (gamhal.batched_cholesky_solve, (a, b)), (gamhal.batched_cholesky, (a,)):
        found, expected = (solver(*arguments, partial=partial, device=device) for partial in (False, True))
        for k in 0, 1:
            assert_array_equal(kind.get(found[k]), kind.get(expected[k]), strict=True)
    assert_allclose(kind.get(gamhal.cholesky_logdet(a, device=device)), kind.get(found.logdet), rtol=1e-6)


@pytest.mark.parametrize(
    ("a", "b"),
    [((2,), (2,)), ((2, 3), (2,)), ((2, 2), ()), ((2, 2), (3,)), ((2, 2), (2, 1, 1)), ((2, 3, 1, 1), (3, 2, 1))],
)
def test_wrong_shapes_of_any_kind(kind, device, a, b):
    with pytest.raises(ValueError, match="has the shape"):
        gamhal.cholesky_solve(kind.put(np.ones(a)), kind.put(np.ones(b)), device=device)


def test_a_broadcast_batch(device):
    x = gamhal.cholesky_solve(np.broadcast_to(A, (2, 3, 2, 2)), np.broadcast_to(B, (2, 3, 2)), device=device).x
    assert_allclose(x, np.broadcast_to(X, (2, 3, 2)))


def test_mixed_types_and_places(kind, device):
    for a, b in (kind.put(A.astype("i4")), B), (A.tolist(), kind.put(B)), (kind.put(A.astype("f4")), kind.put(B)):
        x = kind.get(gamhal.cholesky_solve(a, b, device=device).x)
        assert x.dtype == np.float64
        assert_allclose(x, X, rtol=1e-14)


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        (A + 0j, B, "a has the type complex128"),
        (A, ["1", "2"], "b has the type <U1"),
        (A, np.array([1, "2"], object), "b has the type object"),
        (A, None, "b has the type object"),
        (A, np.array([1, 2], "M8[D]"), "b has the type datetime64"),
        ([[1, 2], [3]], B, "a is no array"),
        (A, np.ma.array(B, mask=[0, 1]), "b has masked"),
        (B, B, r"a has the shape \(2,\)"),
        (1.0, B, r"a has the shape \(\)"),
        (np.ones((2, 3)), B, r"must have \(..., n, n\)"),
        (A, np.ones(3), r"b has the shape \(3,\), but must have \(2,\) or \(2, r\)"),
        (A, np.ones((2, 2, 2)), "b has the shape"),
        (np.broadcast_to(A, (2, 3, 2, 2)), np.ones((3, 2, 2)), "b has the shape"),
    ],
)
def test_wrong_arguments(device, a, b, message):
    with pytest.raises(ValueError, match=message) as caught:
        gamhal.cholesky_solve(a, b, device=device)
    assert not isinstance(caught.value, np.linalg.LinAlgError)


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ([0.0, 0.0], "must be an array"),
        (np.zeros(2, "f4"), "must have the type float64"),
        (np.zeros(2, object), "must have the type float64"),
        (np.zeros(3), "out has the shape"),
        (read_only(B), "read-only"),
        (misaligned(B), "aligned"),
    ],
)
def test_an_output_is_never_a_copy(device, out, message):
    with pytest.raises(ValueError, match=message):
        gamhal.CholeskyPlan(2, device=device).factor_and_solve(A, B, out=out)


@pytest.mark.parametrize("dtype", ["f8", "f4", "i4"])
@pytest.mark.parametrize("shape", [(), (0,), (5,), (2, 3), (2, 3, 2, 4)])
def test_upload_and_download(device, rng, shape, dtype):
    array = np.asfortranarray(rng.integers(100, size=shape), dtype).reshape(shape)
    resident = gamhal.upload(array, device=device)
    assert (resident.shape, resident.dtype) == (shape, dtype)
    assert_array_equal(gamhal.download(resident), array, strict=True)
    assert_array_equal(np.asarray(resident.reshape(array.size)), array.ravel())
    with pytest.raises(ValueError, match="cannot have the shape"):
        resident.reshape(array.size + 1)


def test_shared_memory_outlives_its_array():
    shared = np.from_dlpack(gamhal.upload(A, device=gamhal.Device("reference")))
    gc.collect()
    others = [gamhal.upload(-A, device="reference") for _ in range(4)]
    assert_array_equal(shared, A)
    assert_array_equal(others[0], -A)


def test_a_device_array_serves_another_device_on_its_gpu(device):
    other = gamhal.Device(device, stream=0 if device == "reference" else None)
    x = gamhal.cholesky_solve_only(gamhal.upload(A, device=other), gamhal.upload(B, device=other), device=device)
    assert x.device is gamhal.get_device(device)
    assert_allclose(gamhal.download(x), X)


def test_no_argument_is_kept(kind, device):
    a, b = kind.put(A), kind.put(B)
    gamhal.cholesky_solve(a, b, device=device)
    before = sys.getrefcount(a), sys.getrefcount(b)
    plan = gamhal.CholeskyPlan(2, device=device)
    for _ in range(3):
        gamhal.cholesky_solve(a, b, device=device)
        plan.factor_and_solve(a, b)
    assert (sys.getrefcount(a), sys.getrefcount(b)) == before
