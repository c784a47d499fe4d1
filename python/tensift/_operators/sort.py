"""The operators that sort, and that search what is sorted."""

from tensift import _core
from tensift._gradients.arrays import Addressing, Prepared
from tensift._gradients.copies import as_gather
from tensift._operators.record import Arguments, Operator, Result, index_results
from tensift._types import Array


def _sort_shapes(a: Arguments) -> list[Result]:
    return [(tuple(a.x.shape), a.x.dtype)]


def _sort_gradient(a: Arguments, results: list[Array]) -> Prepared:
    """The extension adds the order to the results of a plain call. A traced call sorts again."""
    if len(results) == 1:
        results = [*results, _core.argsort(a.x, axis=a.axis, descending=a.descending)]
    elements = Addressing(a.xp, "_elements", a.x.shape, a.axis, is_distinct=True)
    return as_gather(a, "x", elements, results[1])


OPERATORS = [
    Operator("sort", _sort_shapes, _sort_gradient, has_one_result=True, compares=True),
    Operator("argsort", lambda a: index_results(a.x.shape), has_one_result=True, compares=True),
    Operator(
        "searchsorted",
        lambda a: index_results(a.x2.shape),
        has_one_result=True,
        compares=True,
        elementwise=lambda a: "x2",
    ),
]
