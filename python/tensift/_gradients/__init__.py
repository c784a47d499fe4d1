"""The gradient rules, each written once for PyTorch and JAX.

A rule maps the gradient of an operator's first result to the gradients of its arguments. It must be
linear in that gradient, because both frameworks get forward mode by transposing the rule. It must
be differentiable too, for higher derivatives.

    arrays.py    the few array functions that a framework supplies, and helpers built on them
    copies.py    operators that copy elements: the selects, sorts, dedupes and gathers
    scatters.py  the scatters
    segments.py  segment_reduce, gather_dot, and the permutation of a plan's weights
    terms.py     the part of segment_reduce's rule that depends on the reduction
    softmax.py   segment_softmax, and the operator that is its gradient
    products.py  the derivative of a product, for scatters and segments alike
"""
