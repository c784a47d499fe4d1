"""Runs an operator on a batch: by its rule in batches.py if that applies, or else item by item."""

import itertools
from typing import Any

import torch

from tensift._frameworks import torch_private as private
from tensift._operators import OPERATORS
from tensift._torch_ops import schemas
from tensift._torch_ops.batches import RULES, Batch
from tensift._types import Array


def _item_by_item(batch: Batch) -> list[list[Array]]:
    arguments = vars(batch.a)
    items = zip(*(arguments[name].unbind() for name in batch.names), strict=True)
    return [batch.run(**dict(zip(batch.names, item, strict=True))) for item in items]


def _looped(batch: Batch) -> list[Array]:
    arguments = vars(batch.a)
    if arguments.get("size", 0) is None and batch.names != ["fill"]:
        sized = "it" if "size" in OPERATORS[batch.operator].defaults else "unique"
        raise RuntimeError(
            f"{batch.operator}: under vmap, each item's result would have a length of its own; "
            f"call {sized} with a size"
        )
    if batch.size != 0:
        return [torch.stack(results) for results in zip(*_item_by_item(batch), strict=True)]
    item = {name: arguments[name].new_empty(batch.shape(name)) for name in batch.names}
    results = schemas.empty_results(batch.operator, arguments | item)
    return [result.new_empty((0, *result.shape)) for result in results]


def _run(name: str, values: list[Any], is_batched: list[bool], size: Any) -> list[Array]:
    """The batch is the first dimension of those values that have it, and of every result."""
    arguments = zip(schemas.arguments_of(name), is_batched, strict=False)
    names = [argument.parameter for argument, has_batch in arguments if has_batch]
    operator = OPERATORS[name]
    batch = Batch(
        name, operator.bind(operator.implied | schemas.by_name(name, values, names)), names, size
    )
    rule = RULES.get(name)
    if rule is None or "fill" in names or "value" in names:
        return _looped(batch)
    try:
        results = rule(batch)
    except (IndexError, RuntimeError, ValueError) as error:
        failure = error
    else:
        return _looped(batch) if results is None else results
    # The item at fault describes the error with the shapes and positions that the caller knows.
    _item_by_item(batch)
    raise failure


def kernel(name: str, info: Any, dimensions: tuple[Any, ...], *values: Any) -> tuple[Any, int]:
    is_batched = [isinstance(dimension, int) for dimension in dimensions]
    moved = [
        value.movedim(dimension, 0) if isinstance(dimension, int) else value
        for value, dimension in zip(values, dimensions, strict=True)
    ]
    results = _run(name, moved, is_batched, info.batch_size)
    return schemas.as_returned(name, results), 0


def _innermost_batch(value: Any) -> tuple[int, int]:
    """Return the batch's level and size, or zeros. PyTorch shows them only as it unwraps."""
    levels, level, size = itertools.count(1), 0, 0
    while isinstance(value, torch.Tensor) and private.is_legacy_batched(value):
        level = next(levels)
        value = private.remove_legacy_batch(value, level, 1, 0)
        size = value.shape[0]
    return level, size


def legacy_kernel(name: str, *values: Any) -> Any:
    """For the older vmap, which `jacobian(vectorize=True)` and `is_grads_batched` still use."""
    found = list(map(_innermost_batch, values))
    level, size = max(found)
    is_batched = [own_level == level for own_level, _ in found]
    bare = [
        private.remove_legacy_batch(value, level, size, 0) if has_batch else value
        for value, has_batch in zip(values, is_batched, strict=True)
    ]
    # The older vmap supports views only where the batch comes first in memory too.
    stacks = [result.contiguous() for result in _run(name, bare, is_batched, size)]
    results = [private.add_legacy_batch(stack, 0, level) for stack in stacks]
    return schemas.as_returned(name, results)
