"""The gradient of a softmax, which is an operator too, and that operator's gradient.

The second is built from the first, so derivatives of any order follow, and none of them waits for a
GPU. Only ids are sorted.
"""

from typing import Any

from tensift._gradients.arrays import Prepared, Wanted, rounded_to, widened
from tensift._types import Array


def segment_softmax(a: Any, results: list[Array]) -> Prepared:
    xp, count, log = a.xp, a.num_segments, bool(a.log)

    def rule(
        wanted: Wanted, grad: Array, values: Array, ids: Array, offsets: Array, order: Array
    ) -> dict[str, Array]:
        return {"x": xp.softmax_gradient(grad, values, ids, count, offsets, order, log)}

    return rule, [results[0], a.ids, a.offsets, a.indices]


def softmax_gradient(a: Any, results: list[Array]) -> Prepared:
    """The operator is values * (x - sums(values * x)), or x - exp(values) * sums(x) with `log`."""
    xp, count, log = a.xp, a.num_segments, bool(a.log)

    def rule(
        wanted: Wanted,
        grad: Array,
        x: Array,
        values: Array,
        ids: Array,
        offsets: Array,
        order: Array,
    ) -> dict[str, Array]:
        def sums(terms: Array) -> Array:
            return xp.softmax_gradient(terms, None, ids, count, offsets, order, False)

        found, dtype = {}, grad.dtype
        if "x" in wanted and (values is None or not log):  # the operator is its own transpose
            found["x"] = xp.softmax_gradient(grad, values, ids, count, offsets, order, False)
        if found.keys() >= set(wanted):
            return found

        def kept(terms: Array) -> Array:
            return xp.where(values == (-float("inf") if log else 0), 0, widened(xp, terms))

        grad, shares = kept(grad), xp.exp(widened(xp, values)) if log else widened(xp, values)
        if "x" in wanted and log:
            found["x"] = grad - kept(sums(shares * grad))
        if "values" in wanted and log:
            found["values"] = grad * (-shares * sums(kept(x)))
        elif "values" in wanted:
            x = kept(x)
            found["values"] = grad * (x - sums(shares * x)) - x * sums(shares * grad)
        return {name: rounded_to(xp, gradient, dtype) for name, gradient in found.items()}

    return rule, [a.x if "values" in a.tracked else None, a.values, a.ids, a.offsets, a.indices]
