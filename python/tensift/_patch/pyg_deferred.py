"""`x_j`, and its views and products, before they are computed.

pyg_messages.py lists what a layer may do with one of these. Whatever cannot be deferred further
computes the tensor, by the operators that PyTorch Geometric would have run.
"""

import operator
from collections.abc import Callable
from typing import Any

import torch

from tensift import _core
from tensift._patch.gate import Function
from tensift._patch.pyg_foreign import PLAIN_TYPES
from tensift._patch.pyg_values import has_rows, is_data, is_tracked, run
from tensift._types import Array

_PRODUCTS = (torch.mul, torch.Tensor.mul, torch.Tensor.__mul__)


def gathered(x: Array, index: Array) -> Array:
    """Only the backward pass is quicker than `index_select`'s."""
    return run(_core.gather, x, index)


class Rows:
    """`x[index]`, for an index that has been checked."""

    def __init__(self, x: Array, index: Array, takes_copies: bool) -> None:
        self.x, self.index = (x.clone(), index.clone()) if takes_copies else (x, index)
        self.is_copy, self.records = takes_copies, torch.is_grad_enabled()
        # Whether the layer has had the computed rows, and so may have hooked or changed them.
        self.is_exposed = False

    def computed(self) -> Array:
        if is_tracked(self.x):
            return gathered(self.x, self.index)
        return self.x.index_select(0, self.index)

    def can_fuse(self) -> bool:
        return not self.is_exposed and self.records == torch.is_grad_enabled()

    def table(self, row_shape: tuple[int, ...], is_saved: bool) -> Array:
        """PyTorch Geometric saves `x[index]`, so a program may go on to change `x` in place."""
        x = self.x.clone() if is_saved and not self.is_copy else self.x
        return x if x.shape[1:] == row_shape else x.reshape(len(x), *row_shape)


def computed(value: Any, is_exposed: bool = False) -> Any:
    if type(value) in (list, tuple):
        return type(value)(computed(each, is_exposed) for each in value)
    if type(value) is not Deferred:
        return value
    return value._exposed() if is_exposed else value._computed()


def _is_foreign(value: Any) -> bool:
    if type(value) in (list, tuple):
        return any(map(_is_foreign, value))
    return type(value) is not Deferred and type(value) not in PLAIN_TYPES


def _apply(function: Function, *args: Any, **kwargs: Any) -> Any:
    """A foreign operand's own operator gets the computed tensors, and may hook or change them."""
    is_exposed = _is_foreign([args, *kwargs.values()])
    named = {key: computed(each, is_exposed) for key, each in kwargs.items()}
    return function(*computed(args, is_exposed), **named)


def _operator(function: Function, is_reflected: bool = False) -> Function:
    def method(self: "Deferred", other: Any) -> Any:
        return _apply(function, other, self) if is_reflected else _apply(function, self, other)

    return method


class Deferred:
    """Rows, viewed in `_row_shape`, times any weights, and then viewed in `shape`.

    Its own attributes start with an underscore, and a layer that names such a one is left.
    """

    def __init__(
        self,
        rows: Rows,
        compute: Callable[[], Array],
        shape: torch.Size,
        weights: Any = None,
        row_shape: tuple[int, ...] = (),
    ) -> None:
        self._rows, self._compute, self._weights, self._tensor = rows, compute, weights, None
        self._row_shape = shape[1:] if weights is None else row_shape
        self.shape, self.ndim = shape, len(shape)
        self.dtype, self.device = rows.x.dtype, rows.x.device

    @classmethod
    def _of(cls, rows: Rows) -> "Deferred":
        return cls(rows, rows.computed, rows.index.shape + rows.x.shape[1:])

    def _computed(self) -> Array:
        if self._tensor is None:
            with torch.set_grad_enabled(self._rows.records):
                self._tensor = self._compute()
        return self._tensor

    def _exposed(self) -> Array:
        self._rows.is_exposed = True
        return self._computed()

    def _terms(self) -> dict[str, Any] | None:
        """Return the arguments by which segment_reduce makes these terms."""
        rows = self._rows
        if not rows.can_fuse():
            return None
        weights = computed(self._weights)
        if weights is not None and weights.shape[1:] == self._row_shape and has_rows(weights):
            return None  # PyTorch is quicker at a weight for every element
        is_saved = weights is not None and is_tracked(weights)
        if is_saved and not rows.is_copy and len(rows.index) < len(rows.x):
            return None  # the copy would cost more than the terms
        data = rows.table(self._row_shape, is_saved)
        return {"data": data, "indices": rows.index, "weights": weights}

    def _is_weighted_by(self, weights: Any) -> bool:
        """Whether they hold one number for each term, or each term and head."""
        if self._weights is not None or not self._rows.can_fuse():
            return False
        if not (type(weights) is Deferred or is_data(weights)):
            return False
        shape, rank = weights.shape, self.ndim
        if weights.dtype != self.dtype or len(shape) != rank:
            return False
        while rank > 1 and shape[rank - 1] == 1:
            rank -= 1
        return bool(shape[:rank] == self.shape[:rank])

    def _view(self, method: str, *args: Any, **kwargs: Any) -> Any:
        def compute() -> Array:
            return getattr(self._computed(), method)(*args, **kwargs)

        sizes = args[0] if len(args) == 1 and type(args[0]) in (tuple, torch.Size) else args
        weights = self._weights
        # A product is laid out like its factors, and its layout decides whether it has a view.
        is_packed = weights is None or (type(weights) is not Deferred and weights.is_contiguous())
        if is_packed and not kwargs and set(map(type, sizes)) == {int} and self._rows.can_fuse():
            try:
                shape = torch.empty((), device="cpu").expand(self.shape).view(sizes).shape
            except RuntimeError:
                shape = ()
            if shape[:1] == self.shape[:1]:
                return Deferred(self._rows, compute, shape, weights, self._row_shape)
        self._exposed()
        return compute()

    def view(self, *args: Any, **kwargs: Any) -> Any:
        return self._view("view", *args, **kwargs)

    def reshape(self, *args: Any, **kwargs: Any) -> Any:
        return self._view("reshape", *args, **kwargs)

    def size(self, *args: Any, **kwargs: Any) -> Any:
        return torch.empty((), device="cpu").expand(self.shape).size(*args, **kwargs)

    def dim(self) -> int:
        return self.ndim

    def mul(self, *args: Any, **kwargs: Any) -> Any:
        return self.__torch_function__(torch.Tensor.mul, (), (self, *args), kwargs)

    def sum(self, *args: Any, **kwargs: Any) -> Any:
        """The last dimension of a product of two gathers is summed without either being stored."""
        other, dims = self._weights, (*args, *map(kwargs.get, kwargs.keys() & {"dim"}))
        if (
            type(other) is Deferred
            and other._weights is None
            and other.shape == self.shape
            and self.shape[1:] == self._row_shape != ()
            and self._rows.can_fuse()
            and other._rows.can_fuse()
            and len(args) + len(kwargs) == len(dims) == 1
            and type(dims[0]) is int
            and dims[0] in (-1, self.ndim - 1)
        ):
            a, b = self._rows, other._rows
            is_saved = is_tracked(a.x) or is_tracked(b.x)
            tables = a.table(self._row_shape, is_saved), b.table(self._row_shape, is_saved)
            lists, heads = (a.index, b.index), self.ndim - 2
            return run(_core.gather_dot, *tables, *lists, unsummed_dims=heads)
        return self._computed().sum(*args, **kwargs)

    def __mul__(self, other: Any) -> Any:
        return _product(self, other) or _operator(operator.mul)(self, other)

    def __rmul__(self, other: Any) -> Any:
        return _product(other, self) or _operator(operator.mul, True)(self, other)

    __add__, __radd__ = _operator(operator.add), _operator(operator.add, True)
    __sub__, __rsub__ = _operator(operator.sub), _operator(operator.sub, True)
    __pow__, __rpow__ = _operator(operator.pow), _operator(operator.pow, True)
    __matmul__, __rmatmul__ = _operator(operator.matmul), _operator(operator.matmul, True)
    __truediv__, __rtruediv__ = _operator(operator.truediv), _operator(operator.truediv, True)

    def __getitem__(self, key: Any) -> Any:
        return self._exposed()[key]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._exposed(), name)

    @classmethod
    def __torch_function__(
        cls, function: Function, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if function is torch.sum and args and type(args[0]) is Deferred:
            return args[0].sum(*args[1:], **kwargs)
        is_product = function in _PRODUCTS and len(args) == 2 and not kwargs
        if is_product and (product := _product(*args)):
            return product
        return _apply(function, *args, **kwargs)


def _product(left: Any, right: Any) -> Deferred | None:
    for terms, weights in ((left, right), (right, left)):
        if type(terms) is Deferred and terms._is_weighted_by(weights):
            return Deferred(
                terms._rows,
                lambda: computed(left) * computed(right),
                terms.shape,
                weights,
                terms._row_shape,
            )
    return None
