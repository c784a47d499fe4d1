"""The derivative of a product by each factor, which is the product of the other factors.

Most factors can be divided out of the whole product. They are scaled by powers of two first, so
that the whole cannot overflow or underflow. Zeros, infinities and NaNs cannot be divided out, so
those are multiplied apart.
"""

import math

from tensift import _core
from tensift._gradients.arrays import Addressing, Arrays, trailing
from tensift._types import Array

_UNIT = 2**24  # 1.0, for logarithms in fixed point
_MOST_TERM_BITS = 48  # bounds log2 of the number of terms, where a tracer hides that number


def _scaled(xp: Arrays, x: Array, exponents: Array) -> Array:
    """Return x * 2**exponents exactly. One power may not fit the type, so two are used."""
    half = exponents // 2
    return x * xp.power_of_two(half) * xp.power_of_two(exponents - half)


def _balanced(xp: Arrays, factors: Array) -> tuple[Array, Array]:
    """Split the factors into mantissas, any run of which has a product near 1, and exponents.

    Each factor is brought into [1, 2). A running sum of the logarithms, in fixed point, then shows
    where the running product passes 2, and that factor is halved. The sum may wrap around.
    """
    exponents = xp.cast(xp.floor(xp.log2(abs(xp.detach(factors)))), int)
    mantissas = _scaled(xp, factors, -exponents)
    steps = xp.cast(xp.log2(abs(xp.detach(mantissas))) * _UNIT, int).clip(0, _UNIT - 1)
    is_halved = (steps.cumsum(0) & (_UNIT - 1)) < steps
    return xp.where(is_halved, mantissas * 0.5, mantissas), exponents + is_halved


def _divisors(xp: Arrays, factors: Array) -> tuple[Array, Array]:
    """Say which factors can be divided out, and return those, with only the sign of each other."""
    sizes = abs(xp.detach(factors))
    is_divisible = (sizes > 0) & (sizes < math.inf)
    return is_divisible, xp.where(is_divisible, factors, xp.where(factors < 0, -1, 1))


def _others_by_scan(xp: Arrays, factors: Array, ids: Array) -> Array:
    """Multiply the factors before each one by those after it. Every derivative of this is right."""
    count = factors.shape[0]
    rows, numbers = Addressing(xp, "", factors.shape), xp.arange(count, ids, int)

    def neighbours(values: Array, distance: int) -> Array:
        is_joined = _core.gather(ids, numbers + distance, out_of_range="skip", fill=-1) == ids
        moved = xp.gather(rows, values, numbers + distance)
        return xp.where(trailing(is_joined, values.ndim), moved, 1)

    def one_side(direction: int) -> Array:
        running = neighbours(factors, direction)
        for level in range((count - 1).bit_length() if isinstance(count, int) else _MOST_TERM_BITS):
            running = running * neighbours(running, direction << level)
        return running

    return one_side(-1) * one_side(1)


def other_factors(xp: Arrays, terms: Array, ids: Array, count: int) -> Array:
    """Return, for each row of terms, the product of the other rows that have its id.

    The terms have the type `float`, and the ids are signed. A row whose id is out of range gets 0.
    """
    order = _core.group_by(ids, count, out_of_range="skip")[0]
    rows, segments = (Addressing(xp, "", (n, *terms.shape[1:])) for n in (terms.shape[0], count))
    terms, ids = xp.gather(rows, terms, order), rows.look_up(ids, order, fill=-1)

    def sum_of_others(numbers: Array, ids: Array) -> Array:
        sums = _core.segment_reduce(numbers, ids, count, out_of_range="skip")
        return segments.look_up(sums, ids) - numbers

    def others_by_dividing(factors: Array, ids: Array) -> Array:
        """A NaN counts as both a zero and an infinity."""
        is_divisible, divisors = _divisors(xp, factors)
        products = _core.segment_reduce(divisors, ids, count, reduce="mul", out_of_range="skip")
        sizes = xp.where(is_divisible, 1, abs(factors))
        zeros = sum_of_others(xp.cast(~(sizes >= 1), int), ids)
        infinities = sum_of_others(xp.cast(~(sizes <= 1), int), ids)
        rest = xp.cast(zeros == 0, float)
        rest = xp.where(infinities > 0, rest * math.inf, rest)
        return xp.gather(segments, products, ids) / divisors * rest

    is_divisible, divisors = _divisors(xp, terms)
    balanced, exponents = _balanced(xp, divisors)
    # A quotient's derivative by its own divisor has a rounding error, which scaling magnifies.
    others = xp.shortcut(
        others_by_dividing,
        lambda factors, ids: _others_by_scan(xp, factors, ids),
        xp.where(is_divisible, balanced, terms),
        ids,
    )
    return xp.scatter_add(rows, order, _scaled(xp, others, sum_of_others(exponents, ids)))
