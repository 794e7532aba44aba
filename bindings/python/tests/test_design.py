"""Design and bin, against the dense matrix."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gamhal
from gamhal import Design, Marginal, Term


def test_products(kind, device, rng):
    n, table, z = 30, rng.standard_normal((6, 3)), rng.standard_normal((3, 2))
    i, j, lags = rng.integers(6, size=n), rng.integers(3, size=n), rng.integers(6, size=(n, 2))
    dense, by, v = rng.standard_normal((n, 2)), rng.standard_normal(n), np.array([1.0, 1, 0])
    shared = kind.put(i.astype(np.int32) if kind.name == "resident" else i)
    terms = [
        Term(),
        Term("dense", dense=kind.put(dense)),
        Term("tensor", [Marginal(j.tolist(), levels=3), Marginal(shared, table)], multiplier=kind.put(by)),
        Term("lags", [Marginal(kind.put(lags.astype(np.int32)), table)], constraint=z),
        Term("reflected", [Marginal(shared, table)], reflector=v),
        Term("contrasts", [Marginal(j, levels=3, sum_to_zero=True)]),
    ]
    parts = [
        np.ones((n, 1)),
        dense[:, 1:],
        (by[:, None, None] * np.eye(3)[j][:, :, None] * table[i][:, None, :]).reshape(n, 9),
        table[lags].sum(axis=1) @ z,
        (table[i] @ (np.eye(3) - np.outer(v, v)))[:, 1:],
        np.eye(3)[j][:, :2] - np.eye(3)[j][:, 2:],
    ]
    x, design = np.hstack(parts), Design(n, terms, dropped=[1], tridiagonal=True, device=device)
    assert (design.rows, design.cols, design.terms[2], design.terms[3].first) == (n, 17, ("tensor", slice(2, 11)), 11)

    beta, w, off, y = (rng.standard_normal(size) for size in (17, n, n - 1, n))
    weights, m = np.diag(w) + np.diag(off, 1) + np.diag(off, -1), np.outer(beta, beta) + np.eye(17)
    xtwx, xtwz = design.gram(kind.put(w), kind.put(y), off_diagonal=kind.put(off))
    for found, wanted in [
        (xtwx, x.T @ weights @ x),
        (xtwz, x.T @ weights @ y),
        (design.multiply(kind.put(beta)), x @ beta),
        (design.multiply(kind.put(m)), x @ m),
        (design.multiply(kind.put(beta), only=2), x[:, 2:11] @ beta[2:11]),
        (design.multiply(kind.put(beta), only=range(3, 6)), x[:, 11:] @ beta[11:]),
        (design.multiply_transposed(kind.put(y), kind.put(w), off_diagonal=off), x.T @ weights @ y),
        (design.leverages(kind.put(m)), np.diag(x @ m @ x.T)),
    ]:
        assert_allclose(kind.get(found), wanted, atol=1e-11)
    design.check()


def test_bin(kind, device, rng):
    pairs = rng.integers(4, size=(50, 2)).astype(float)
    values, indices, rounded = gamhal.bin(kind.put(pairs), device=device)
    assert_array_equal(values, np.unique(pairs, axis=0))
    assert_array_equal(values[gamhal.download(indices)], pairs)
    assert not rounded

    x = rng.random(50)
    values, indices, rounded = gamhal.bin(kind.put(x), bins=5, device=device)
    assert_allclose(values, np.linspace(x.min(), x.max(), 5))
    assert rounded and abs(values[gamhal.download(indices)] - x).max() <= np.ptp(x) / 8
    summed = Design(25, [Term("sum", [Marginal(indices.reshape(25, 2), values)])], device=device)
    assert_allclose(summed.multiply([1]), values[gamhal.download(indices)].reshape(25, 2).sum(axis=1))


def test_indices_from_one(device):
    design = Design(3, [Term("g", [Marginal([1, 2, 2], levels=2)])], index_base=1, device=device)
    assert_array_equal(design.multiply([10, 20]), [10, 20, 20])


@pytest.mark.parametrize(
    ("indices", "message"),
    [([0, 1, 2], "site"), ([0, 1], "site"), ([0, 0.5, 1], "of site has the type"), ([0, 1, 2**32], "32 bits")],
)
def test_wrong_indices_name_their_term(device, indices, message):
    with pytest.raises(ValueError, match=message):
        Design(3, [Term("site", [Marginal(indices, levels=2)])], device=device)
