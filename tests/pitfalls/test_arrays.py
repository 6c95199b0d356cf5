import ctypes
import mmap
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from fastnn.core import kernels
from tests.helpers import assert_close
from tests.pitfalls.interfaces import SMALL, examples, on_matrices, trained
from tests.pitfalls.process import forbid_access


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


LAYOUTS = {
    "read-only": read_only,
    "unaligned": unaligned,
    "Fortran": np.asfortranarray,
    "strided": lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
    "reversed": lambda array: np.flip(np.flip(array).copy()),
    "big-endian": lambda array: array.astype(array.dtype.newbyteorder(">")),
    "pandas": lambda array: (pd.Series if array.ndim == 1 else pd.DataFrame)(array),
    "lists": np.ndarray.tolist,
}
DTYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "g", "O", ">i2"]


def results(interface, X, y, first_row, sizes=SMALL):
    network = interface(sizes).fit(X, y).fit(X, y, batch=1)
    outputs = [network.outputs(X).ravel(), network.outputs(first_row).ravel()]
    return np.concatenate([network.parameters(), *outputs])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout(interface, layout):
    (X, y), arrange = examples(SMALL), LAYOUTS[layout]
    actual = results(interface, arrange(X), arrange(y), arrange(X[:1]))
    np.testing.assert_array_equal(actual, results(interface, X, y, X[:1]))


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype(interface, dtype):
    X, y = examples(SMALL)
    given = (X - 1 if np.dtype(dtype).kind in "if" else X).astype(dtype)
    plain = given.astype(np.float64)
    expected = results(interface, plain, y, plain[:1])
    assert_close(results(interface, given, y, given[:1]), expected, 1e-4)


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "u8"])
def test_the_highest_bit_of_an_unsigned_type_is_no_sign(interface, dtype):
    network, X = trained(interface), np.full((2, SMALL[0]), np.iinfo(dtype).max, dtype)
    assert_close(network.outputs(X), network.outputs(X.astype(np.float64)), 1e-4)


@pytest.mark.parametrize("value", [1j, "a", None])
def test_what_is_not_a_real_number_is_refused(interface, value):
    X, y = examples(SMALL)
    with pytest.raises((ValueError, TypeError)):
        interface(SMALL).fit(np.full(X.shape, value), y)


def fenced(array, at_end):
    """A copy that ends, or starts, where a page that cannot be touched does."""
    room = -(-array.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * mmap.PAGESIZE), np.uint8)
    for page in (0, mmap.PAGESIZE + room):
        address = ctypes.c_void_p(memory.ctypes.data + page)
        forbid_access(address, mmap.PAGESIZE)
    start = mmap.PAGESIZE + (room - array.nbytes if at_end else 0)
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


@pytest.mark.isolated
@pytest.mark.parametrize("name", kernels.instruction_sets())
def test_nothing_is_read_beyond_the_input(interface, name):
    kernels.limit_instruction_set(name)
    for width in (1, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 63, 64, 65, 129):
        sizes = (width, 5, 3)
        X, y = examples(sizes, 64 + width % 7)
        X[:, width % 2 * width // 8 :] *= width % 2 == 0  # Odd widths take the sparse kernels.
        for dtype, at_end in [("u1", True), ("f4", True), ("f8", True), ("f4", False)]:
            given = X.astype(dtype), y.astype(np.int32), X[:1].astype(dtype)
            actual = results(interface, *(fenced(array, at_end) for array in given), sizes)
            np.testing.assert_array_equal(actual, results(interface, *given, sizes))


@on_matrices
@pytest.mark.isolated
@pytest.mark.parametrize("name", kernels.instruction_sets())
def test_nothing_is_read_beyond_a_sparse_matrix(interface, name):
    kernels.limit_instruction_set(name)
    X, y = examples(SMALL)
    matrix = scipy.sparse.csr_array(X)
    expected = results(interface, matrix, y, X[:1])
    matrix.data, matrix.indices = fenced(matrix.data, True), fenced(matrix.indices, True)
    matrix.indptr = fenced(matrix.indptr.astype(np.int64), True)
    np.testing.assert_array_equal(results(interface, matrix, y, X[:1]), expected)


def with_duplicates(X):
    """Each value as two halves, with the columns in falling order."""
    flipped = scipy.sparse.csr_array(X[:, ::-1] / 2)
    columns = np.repeat(X.shape[1] - 1 - flipped.indices, 2)
    return scipy.sparse.csr_array((flipped.data.repeat(2), columns, 2 * flipped.indptr), X.shape)


@on_matrices
@pytest.mark.parametrize(
    "kind", ["csr_matrix", "csc_array", "coo_array", "lil_array", "bsr_array", "duplicates"]
)
def test_every_kind_of_sparse_matrix(interface, kind):
    X, y = examples(SMALL)
    matrix = getattr(scipy.sparse, kind, with_duplicates)(X)
    stored = matrix.nnz
    assert_close(results(interface, matrix, y, X[:1]), results(interface, X, y, X[:1]), 1e-5)
    assert matrix.nnz == stored


DAMAGE = {
    "index too large": ("indices", -1, 10**9),
    "index negative": ("indices", 3, -1),
    "pointer too large": ("indptr", -1, 10**9),
    "pointer negative": ("indptr", 0, -5),
    "pointers out of order": ("indptr", 5, 0),
}


@on_matrices
@pytest.mark.isolated
@pytest.mark.parametrize("kind", ["csr", "csc", "bsr"])
def test_a_damaged_sparse_matrix_is_refused(interface, kind):
    network, (X, y) = trained(interface), examples(SMALL)
    before = network.parameters()
    for name, position, value in DAMAGE.values():
        matrix = scipy.sparse.coo_array(X).asformat(kind)
        getattr(matrix, name)[position] = value
        with pytest.raises(ValueError, match="sparse matrix is damaged"):
            network.fit(matrix, y)
        with pytest.raises(ValueError, match="sparse matrix is damaged"):
            network.outputs(matrix)
    np.testing.assert_array_equal(network.parameters(), before)


def test_weights_that_joblib_hands_over_read_only_predict_and_train(interface, tmp_path):
    network, (X, y) = trained(interface), examples(SMALL)
    joblib.dump((network, X, y), tmp_path / "job")
    copy, *mapped = joblib.load(tmp_path / "job", mmap_mode="r")
    np.testing.assert_array_equal(copy.outputs(mapped[0]), network.outputs(X))
    np.testing.assert_array_equal(copy.fit(*mapped).outputs(X), network.fit(X, y).outputs(X))


def test_a_pickle_moves_between_instruction_sets(interface, instruction_set):
    network, (X, y) = trained(interface), examples(SMALL)
    pickled = pickle.dumps(network)
    parameters, outputs = network.parameters(), network.fit(X, y).outputs(X)
    for other in kernels.instruction_sets():
        kernels.limit_instruction_set(other)
        copy = pickle.loads(pickled)
        np.testing.assert_array_equal(copy.parameters(), parameters)
        assert_close(copy.fit(X, y).outputs(X), outputs, 1e-5)
        assert not np.array_equal(copy.parameters(), parameters)
