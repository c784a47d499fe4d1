"""Registers each operator with torch.library: its schema, and a kernel for each layer."""

from functools import partial
from typing import Any

import torch

from tensift import _core
from tensift._signatures import defaults
from tensift._torch_ops import autograd, schemas, vmap
from tensift._torch_ops.scatters import READS_BASE
from tensift._torch_ops.table import OPERATORS, described, empty_results

_library = torch.library.Library("tensift", "DEF")
# The kernels take any strides, so the compiler need not copy an input into a given layout.
_TAGS = (torch.Tag.pt2_compliant_tag, torch.Tag.flexible_layout)


def _run(name: str, *values: Any) -> Any:
    results = _core.kernels[name](**schemas.by_name(name, values))
    if not OPERATORS[name].returns_list:
        return results
    return list(results) if isinstance(results, tuple) else [results]


def _fake(name: str, *values: Any) -> Any:
    results = empty_results(name, schemas.by_name(name, values))
    return results if OPERATORS[name].returns_list else results[0]


def _run_in_place(name: str, *values: Any) -> None:
    _core.kernels[name](**schemas.by_name(f"{name}_", values), inplace=True)


def _copy_back(name: str, *values: Any) -> None:
    """`copy_` does the writing: it knows which tensors, views and batches allow it."""
    given = schemas.by_name(f"{name}_", values)
    base = given["base"]
    old = base.clone() if described(name, given).reduce in READS_BASE else base
    base.copy_(schemas.call(name, given | {"base": old}))


def _in_place_under_autograd(name: str, *values: Any) -> None:
    given = schemas.by_name(f"{name}_", values)
    if autograd.is_tracked(given["base"]) or autograd.is_tracked(given["updates"]):
        _copy_back(name, *values)
        return
    with torch._C._AutoDispatchBelowAutograd():
        getattr(torch.ops.tensift, f"{name}_").default(*values)


def _define(operator: str, returned: str, kernel: Any, fake: Any) -> None:
    _library.define(f"{schemas.schema(operator)} -> {returned}", tags=_TAGS)
    _library.impl(operator, kernel, "CompositeExplicitAutograd")
    torch.library.register_fake(f"tensift::{operator}", fake, lib=_library)


def register(name: str) -> None:
    returned = "Tensor[]" if OPERATORS[name].returns_list else "Tensor"
    _define(name, returned, partial(_run, name), partial(_fake, name))
    torch.library.register_vmap(f"tensift::{name}", partial(vmap.kernel, name), lib=_library)
    _library.impl(name, partial(vmap.legacy_kernel, name), "Batched")
    if OPERATORS[name].gradient:
        _library.impl(name, autograd.kernel_for(name), "Autograd", with_keyset=True)
    else:
        _library.impl(name, torch.library.fallthrough_kernel, "Autograd")
    if "inplace" in defaults(name):
        _define(f"{name}_", "()", partial(_run_in_place, name), lambda *values: None)
        _library.impl(f"{name}_", partial(_in_place_under_autograd, name), "Autograd")
        _library.impl(f"{name}_", partial(_copy_back, name), "FuncTorchBatched")
