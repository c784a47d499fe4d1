"""tensift against the libraries that its operators come from. `make test-origins` runs this.

They need environments of their own, in the folder ORIGIN_ENVIRONMENTS, so arrays travel in files.
The `differs` tests pin down where the two part ways, as docs/migrating.md tells it.
"""

import subprocess

import numpy as np
import pytest
from numpy import array
from numpy.testing import assert_array_equal
from run_origin import command

import tensift

CASES_PER_TYPE = 20


@pytest.fixture
def origin(tmp_path):
    """Runs an operator on each case. Gives a list of results for each, or an error's text."""

    def run(operator, cases):
        subprocess.run(command(operator, tmp_path, cases), check=True)
        paths = (next(tmp_path.glob(f"{number}.[oe]*")) for number in range(len(cases)))
        return [p.read_text() if p.suffix == ".error" else [*np.load(p).values()] for p in paths]

    return run


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def random_shape(rng, low, high):
    return tuple(rng.integers(1, 12, rng.integers(low, high + 1)).tolist())


def each_case(types):
    return types.split() * CASES_PER_TYPE


def assert_identical(ours, theirs):
    assert not isinstance(theirs, str), theirs
    for mine, other in zip(ours, theirs, strict=True):
        assert_array_equal(mine, other, strict=True)
        assert mine.tobytes() == other.tobytes()


def test_megengine_cond_take(origin, rng):
    floats = [1, 1 + 5e-7, 1 - 5e-7, 1 + 2e-6, 1.001, 0, -1, np.nan, np.inf]
    cases = []
    for dtype in each_case("float32 float16 int32 int16 int8 uint8 bool"):
        shape = random_shape(rng, 1, 4)
        mask = rng.choice(floats if "float" in dtype else [0, 1, 2], shape).astype(dtype)
        cases.append((rng.normal(0, 99, shape).astype(rng.choice(["float32", "int32"])), mask))
    for case, theirs in zip(cases, origin("megengine_cond_take", cases), strict=True):
        assert_identical(tensift.cond_take(*case, "eq", 1, eps=1e-6, index_dtype="int32"), theirs)


def test_nonzero_against_megengine_cond_take(origin, rng):
    """The megengine on PyPI (1.13.0) has no NonZero. CondTake's indices are the nearest thing."""
    masks = [rng.random(random_shape(rng, 1, 4)) < rng.random() for _ in each_case("bool")]
    results = origin("megengine_cond_take", [(mask, mask) for mask in masks])
    for mask, (_, flat) in zip(masks, results, strict=True):
        assert_array_equal(tensift.nonzero(mask, eps=1e-6), np.unravel_index(flat, mask.shape))


def test_mindspore_unique_with_pad(origin, rng):
    cases = []
    for number, dtype in enumerate(each_case("int32 int64 float32")):
        pool = [*range(rng.integers(1, 50)), *([np.nan, -0.0, np.inf] if "float" in dtype else [])]
        batch = (3,) if number < 6 else ()  # few, because it compiles each batched call
        x = rng.choice(pool, (*batch, rng.integers(1, 200))).astype(dtype)
        cases.append((x, rng.integers(-9, 9, batch).astype(dtype)))
    for (x, pad), theirs in zip(cases, origin("mindspore_unique_with_pad", cases), strict=True):
        index_dtype = "int64" if x.dtype == np.int64 else "int32"
        assert_identical(tensift.unique_with_pad(x, pad, index_dtype=index_dtype), theirs)


def test_mindspore_unique_with_pad_differs_in_what_it_refuses(origin):
    cases = [
        (np.ones(n, t), array(0, t)) for n, t in [(2, "float16"), (2, "float64"), (0, "int32")]
    ]
    for case, theirs in zip(cases, origin("mindspore_unique_with_pad", cases), strict=True):
        assert "must be a type of" in theirs or "empty tensor" in theirs
        assert tensift.unique_with_pad(*case)[0].tolist() == [1, 0][: len(case[0])]


def test_mindspore_set_size(origin, rng):
    cases = []
    for dtype in each_case("int8 int16 int32 int64 uint8 uint16"):
        shape, validate = random_shape(rng, 1, 3), rng.random() < 0.5
        indices = np.argwhere(rng.random(shape) < rng.random())
        if not validate:
            indices = indices[rng.integers(0, max(1, len(indices)), len(indices))]
        cases.append((indices, rng.integers(0, 6, len(indices)).astype(dtype), shape, validate))
    for (*inputs, validate), theirs in zip(cases, origin("mindspore_set_size", cases), strict=True):
        ours = tensift.set_size(*inputs, validate=validate)
        # Called eagerly, it makes every dimension 1000 long, and puts the sizes at the very start.
        assert_identical([ours.ravel()], [theirs[0].ravel()[: ours.size]])


def test_mindspore_set_size_names_the_same_faults(origin):
    faults = {"out of order": [0, 1], "repeated": [1, 2], "out of bounds": [1, 4]}
    cases = [(array([[1, 2], last]), array([5, 6]), (3, 4), True) for last in faults.values()]
    for words, case, theirs in zip(faults, cases, origin("mindspore_set_size", cases), strict=True):
        assert words in theirs
        with pytest.raises((ValueError, IndexError), match=words):
            tensift.set_size(*case[:3])


def test_mindspore_set_size_differs_on_unvalidated_bounds(origin):
    inputs = array([[1, 4]]), array([5]), (3, 4)
    ((theirs,),) = origin("mindspore_set_size", [(*inputs, False)])
    assert theirs[:3].tolist() == [0, 1, 0]
    with pytest.raises(IndexError, match="out of bounds"):
        tensift.set_size(*inputs, validate=False)


def test_mnn_scatter_nd(origin, rng):
    cases = []
    for dtype in each_case("float32 int32") * 2:
        shape = random_shape(rng, 1, 4)
        depth = rng.integers(1, len(shape) + 1)
        # See the next test. With more dimensions than `depth`, MNN also corrupts its heap.
        slots = random_shape(rng, 1 if depth == len(shape) else depth, depth)
        indices = rng.integers(0, shape[:depth], (*slots, depth)).astype(np.int32)
        indices[..., 0] = rng.integers(-2, shape[0] + 2, slots)
        cases.append((indices, rng.normal(0, 99, slots + shape[depth:]).astype(dtype), shape))
    for case, theirs in zip(cases, origin("mnn_scatter_nd", cases), strict=True):
        assert_identical([tensift.scatter_nd(*case, out_of_range="skip")], theirs)


def test_mnn_scatter_nd_differs_in_the_size_of_a_slice(origin):
    """It takes a slice to be updates.shape[k:], which is right only if indices.ndim is k + 1."""
    case = array([[0, 1], [1, 0]], np.int32), array([[1, 2], [3, 4]], np.int32), (2, 2, 2)
    ((theirs,),) = origin("mnn_scatter_nd", [case])
    assert theirs.ravel().tolist() == [0, 0, 1, 0, 2, 0, 0, 0]
    assert tensift.scatter_nd(*case).ravel().tolist() == [0, 0, 1, 2, 3, 4, 0, 0]


def test_mnn_scatter_nd_differs_by_checking_only_the_flat_offset(origin):
    case = array([[0, 4], [1, -1]], np.int32), array([1, 2], np.int32), (3, 3)
    ((theirs,),) = origin("mnn_scatter_nd", [case])
    assert theirs.tolist() == [[0, 0, 2], [0, 1, 0], [0, 0, 0]]
    assert not tensift.scatter_nd(*case, out_of_range="skip").any()
