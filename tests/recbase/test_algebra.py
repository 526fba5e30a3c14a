import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array, random_array

from recbase import dense
from recbase.sparse import Sparse
from recbase.sparse.chunks import BAND, Chunks

SIDES = st.sampled_from([1, 2, 17, 40])


@settings(max_examples=10)
@given(SIDES, SIDES, st.sampled_from([1, 11, 70]), st.floats(0, 1))
def test_sparse_products_and_their_gradients(rows, columns, width, density):
    matrix = random_array((rows, columns), density=density, format="csr", rng=0)
    table = np.random.default_rng(0).random((columns, width), "f4")
    product, pull = jax.vjp(Sparse.of(matrix).__matmul__, table)
    np.testing.assert_allclose(product, matrix @ table, rtol=1e-5)
    np.testing.assert_allclose(pull(product)[0], matrix.T @ (matrix @ table), rtol=1e-5)


@given(st.lists(st.integers(0, 50), min_size=1, max_size=9), st.integers(0, 3), st.integers(0, 99))
def test_chunks_hold_every_entry_once(lengths, spare_rows, entries):
    random = np.random.default_rng(0)
    dense = np.zeros((len(lengths) + spare_rows, 3 * BAND), "f4")
    for row, length in zip(dense, lengths, strict=False):
        row[random.choice(len(row), length, replace=False)] = 1 + random.random(length)
    chunks = Chunks.of(csr_array(dense[: len(lengths)]), len(dense), entries)
    rows, found = np.append(np.arange(chunks.rows), chunks.owners), np.zeros_like(dense)
    np.add.at(found, (rows[:, None], chunks.columns), chunks.values)
    np.testing.assert_array_equal(found, dense)


@pytest.mark.parametrize("ridge", [1.0, 1e-4])
def test_the_inverse_by_halves_of_a_singular_matrix_plus_a_ridge(monkeypatch, ridge):
    monkeypatch.setattr(dense, "SMALL", 20)
    rows = np.random.default_rng(0).normal(size=(37, 25)) / 10
    found = jax.jit(lambda rows: dense.ridge_inverse(dense.row_products(rows), ridge))(rows)
    expected = np.linalg.inv(rows @ rows.T + ridge * np.eye(37))
    np.testing.assert_allclose(ridge * found, ridge * expected, atol=2e-3)
