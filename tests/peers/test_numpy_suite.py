"""NumPy's own tests of the patched functions, under patch(min_size=0)."""

import pytest

import tensift

# A module of NumPy's tests, which of them to run, and the functions that they must reach.
SUITES = [
    ("lib.tests.test_arraysetops", "", "unique unique_all unique_inverse isin"),
    (
        "lib.tests.test_function_base",
        "Extins or TestDelete or TrimZeros or Digitize or Bincount",
        "take nonzero digitize searchsorted bincount",
    ),
    ("lib.tests.test_histograms", "not big_arrays", "bincount sort argsort searchsorted"),
    (
        "_core.tests.test_multiarray",
        "(Lexsort or TestMethods and sort) and not degraded",
        "lexsort sort argsort",
    ),
    ("_core.tests.test_stringdtype", "test_sort or unique", "argsort"),
    (
        "_core.tests.test_numeric",
        "nonzero or argwhere or take or compress",
        "nonzero argwhere take",
    ),
    ("_core.tests.test_ufunc", "_at_", "add.at minimum.at maximum.at"),
]


@pytest.mark.parametrize(("module", "selection", "functions"), SUITES, ids=[s[0] for s in SUITES])
def test_suite(module, selection, functions):
    options = ["-q", "--noconftest", "-p", "no:cacheprovider", "--assert=plain", "-k", selection]
    with tensift.patch("numpy", min_size=0) as calls:
        assert pytest.main([*options, "--pyargs", f"numpy.{module}"]) == pytest.ExitCode.OK
    assert set(functions.split()) <= set(calls.taken)
