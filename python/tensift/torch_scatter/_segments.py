"""Turns an index or an indptr, along any dimension, into the flat lists that tensift takes."""

import math
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from tensift import _core
from tensift._frameworks import torch_c
from tensift.torch_scatter._shapes import compact, expanded, resized


def is_readable(tensor: Tensor) -> bool:
    """Whether Python may branch on the tensor's values, which no tracer or transform allows."""
    for is_watching in torch_c.watchers:
        if is_watching():
            return False
    return not tensor.is_meta


def covering_index(indptr: Tensor, length: int) -> Tensor | None:
    """Return each term's segment, if every term has one. NumPy is quickest at that."""
    if indptr.dim() > 1 or not (indptr.is_cpu and is_readable(indptr)):
        return None
    offsets = indptr.numpy()
    if offsets[0] != 0 or offsets[-1] != length:
        return None
    sizes = offsets[1:] - offsets[:-1]
    try:
        return torch.from_numpy(np.arange(len(sizes)).repeat(sizes))
    except (TypeError, ValueError):  # bad offsets, which the general path reports
        return None


def _index_of(indptr: Tensor, dim: int, length: int) -> Tensor:
    """Return each term's segment, which is out of range for a term that is in none."""
    if (index := covering_index(indptr, length)) is not None:
        return index
    if is_readable(indptr) and (indptr.diff(1, dim) < 0).any():
        raise ValueError("indptr must not decrease")
    starts = indptr.new_zeros(resized(indptr.shape, dim, length + 1))
    starts.select(dim, 0).fill_(-1)
    starts.scatter_add_(dim, indptr, indptr.new_ones(()).expand_as(indptr))
    return starts.narrow(dim, 0, length).cumsum(dim)


class Segments:
    """The terms' dimensions are keys, along which the index varies, or else part of a row.

    tensift gets the keys first, joined into one dimension. `dim` is always a key.
    """

    def __init__(self, shape: list[int], index: Tensor, dim: int, size: int, is_csr: bool) -> None:
        self.shape, self.dim, self.size, self.keys = shape, dim, size, [dim]
        self.count = size
        self.out_of_range: Literal["error", "skip"] = "error"
        length = size + 1 if is_csr else shape[dim]
        if index.shape != (length,):
            index = compact(expanded(index, resized(shape, dim, length), dim), dim)
            self.keys = [key for key, each in enumerate(index.shape) if key == dim or each != 1]
            index = index.reshape([index.shape[key] for key in self.keys])
        self.ids: Tensor = None if is_csr else index
        self.offsets: Tensor = index if is_csr else None
        if len(self.keys) > 1:
            self._join_keys()

    def _join_keys(self) -> None:
        """Look each id up among the result's rows, which checks it against `size` too."""
        index, lengths = self.as_ids(), self._lengths(self.size)
        self.count = math.prod(lengths)
        rows = torch.arange(self.count, device=index.device).view(lengths)
        self.ids = _core.gather_elements(
            rows, index, self.keys.index(self.dim), out_of_range=self.out_of_range, fill=-1
        ).flatten()

    def as_ids(self) -> Tensor:
        if self.offsets is not None:
            self.ids = _index_of(self.offsets, self.keys.index(self.dim), self.shape[self.dim])
            self.offsets, self.out_of_range = None, "skip"
        return self.ids

    def _lengths(self, along_dim: int) -> list[int]:
        return [along_dim if key == self.dim else self.shape[key] for key in self.keys]

    def rows_of(self, tensor: Tensor) -> Tensor:
        if self.keys == [0]:
            return tensor
        return tensor.movedim(self.keys, tuple(range(len(self.keys)))).flatten(
            0, len(self.keys) - 1
        )

    def restored(self, rows: Tensor, along_dim: int) -> Tensor:
        """Undo `rows_of`."""
        if self.keys == [0]:
            return rows
        rows = rows.view(*self._lengths(along_dim), *rows.shape[1:])
        return rows.movedim(tuple(range(len(self.keys))), self.keys).contiguous()

    def reduce(self, rows: Tensor, **options: Any) -> Any:
        return _core.segment_reduce(
            rows,
            self.ids,
            self.count,
            offsets=self.offsets,
            out_of_range=self.out_of_range,
            **options,
        )

    def sums(self, src: Tensor, **options: Any) -> Tensor:
        """torch_scatter starts from 0.0, so terms of -0.0 do not give -0.0."""
        rows = self.reduce(self.rows_of(src), **options)
        if rows.is_floating_point() and is_readable(rows):
            rows.detach().add_(0)
        return self.restored(rows, self.size)

    def places(self, positions: Tensor) -> Tensor:
        """Return where along `dim` these rows lie. For -1, that is one past the end."""
        places, length = positions, self.shape[self.dim]
        if len(self.keys) > 1 and length > 0:
            step = math.prod([self.shape[key] for key in self.keys if key > self.dim])
            places = positions // step % length
        return self.restored(places.masked_fill(positions.signbit(), length), self.size)
