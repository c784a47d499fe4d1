"""Ways to PyTorch's own code that let other threads run.

A saved kernel holds the GIL. The dispatcher gives it up, but can only reach that code through an
operator that is not patched. `_index_put_impl_`, `unique_dim` and the embeddings have none.
"""

from functools import cache, partial
from typing import Any

import torch

from tensift._frameworks.torch_private import DispatchKey, DispatchKeySet, has_kernel
from tensift._patch.gate import Function
from tensift._types import Array


@cache
def key_set(name: str) -> Any:
    return DispatchKeySet(getattr(DispatchKey, name))


def _into_empty(redispatch: Function, dtype: object, x: Array, *rest: Any, **options: Any) -> Any:
    """Call the `out=` overload on an empty tensor, as the operator's own kernel does."""
    out = torch.empty(0, dtype=dtype or x.dtype, device="cpu")
    return redispatch(key_set("CPU"), x, *rest, **options, out=out)


def _search(redispatch: Function, *tensors: Array, **options: Any) -> Any:
    dtype = torch.int32 if options.get("out_int32") else torch.int64
    return _into_empty(redispatch, dtype, *tensors, **options)


def _unique(x: Array, sorted: bool = True, inverse: bool = False, counts: bool = False) -> Any:
    """The older operator is the same, without counts."""
    values, groups = torch.ops.aten._unique.default.redispatch(
        key_set("CPU"), x, sorted, inverse or counts
    )
    sizes = groups.view(-1).bincount() if counts else groups.new_empty(0)
    return values, groups if inverse else groups.new_empty(0), sizes


def without_gil(operator: str, original: Function) -> Function:
    if operator in ("index_select", "masked_select", "nonzero"):
        dtype = torch.int64 if operator == "nonzero" else None
        return partial(_into_empty, getattr(torch.ops.aten, operator).out.redispatch, dtype)
    if operator in ("searchsorted.Tensor", "bucketize.Tensor"):
        out = getattr(torch.ops.aten, operator.removesuffix(".Tensor")).Tensor_out
        return partial(_search, out.redispatch)
    if operator == "_unique2":
        return lambda x, *flags: (_unique if x.numel() > 1 else original)(x, *flags)
    # A structured operator has a second kernel, for back ends that lack their own, such as VE.
    # That checks the arguments and calls the `out=` overload.
    key = "CompositeExplicitAutogradNonFunctional"
    if not has_kernel(f"aten::{operator}", key):
        return original
    name, _, overload = operator.partition(".")
    redispatch = getattr(getattr(torch.ops.aten, name), overload or "default").redispatch
    through_out = partial(redispatch, key_set("VE"))
    if name != "index":
        return through_out

    def index(x: Array, indices: list[Array]) -> Any:
        """Checking a mask of bytes twice would warn twice."""
        has_bytes = any(part is not None and part.dtype == torch.uint8 for part in indices)
        return (original if has_bytes else through_out)(x, indices)

    return index
