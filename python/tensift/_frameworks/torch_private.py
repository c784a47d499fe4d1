"""Every private name of PyTorch's that tensift uses. Any release may take one away.

A missing name is replaced by a slower stand-in, or else costs only the feature that needs it.
"""

import contextlib
import functools
import pkgutil
from types import CodeType
from typing import Any, NoReturn

import torch
from torch.autograd import forward_ad

# Each name that has been looked for, and the feature that is lost without it, if any.
FEATURES: dict[str, str | None] = {}
MISSING: list[str] = []


def _find(path: str, stand_in: Any = None, *, needed_for: str | None = None) -> Any:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise RuntimeError(f"{needed_for} needs {path}, which PyTorch {torch.__version__} lacks")

    FEATURES[path] = needed_for
    try:
        return pkgutil.resolve_name(path)
    except (AttributeError, ImportError):
        MISSING.append(path)
        return refuse if needed_for and stand_in is None else stand_in


def _never(*_: object) -> bool:
    return False


# ---- Reading a tensor ----

library_path = torch._C.__file__
# THPVariable_Wrap, for PyTorch before 2.14. Without it, results are made by calling Python.
OLD_WRAP_SYMBOL = "_Z16THPVariable_WrapRKN2at10TensorBaseE"
are_transforms_active = _find(
    "torch._C:_are_functorch_transforms_active", _never, needed_for="torch.func"
)
is_tracing = _find("torch._C:_is_tracing", torch.jit.is_tracing)
# Without it, every call must assume that a tracer is watching, and go through its operator.
count_dispatch_modes = _find("torch._C:_len_torch_dispatch_stack", lambda: 1, needed_for="KeyTable")
# `make_fx(pre_dispatch=True)` has a stack of modes of its own.
_is_included = _find("torch._C:_dispatch_tls_is_dispatch_key_included", bool, needed_for="KeyTable")
_PRE_DISPATCH = _find("torch._C:DispatchKey.PreDispatch")
is_pre_dispatch = functools.partial(_is_included, _PRE_DISPATCH) if _PRE_DISPATCH else _never
# The level is -1 outside forward mode. The stand-in, `int`, returns 0: assume forward mode is on.
_has_level = _find("torch.autograd.forward_ad:_current_level") is not None
forward_level = functools.partial(getattr, forward_ad, "_current_level") if _has_level else int
# Autograd makes zeros that have no memory, as the gradient of `sgn` for one.
is_zero_tensor = _find(
    "torch:Tensor._is_zerotensor",
    lambda x: (
        x.layout is torch.strided
        and x.numel() > 0
        and x.data_ptr() == x.storage_offset() * x.itemsize
    ),
)
increment_version = _find("torch._C:_increment_version", torch.autograd.graph.increment_version)
current_stream = _find(
    "torch._C:_cuda_getCurrentRawStream", lambda gpu: torch.cuda.current_stream(gpu).cuda_stream
)

# ---- The dispatcher and autograd ----

_is_excluded = _find("torch._C:_dispatch_tls_is_dispatch_key_excluded")
_PYTHON = _find("torch._C:DispatchKey.Python")
_AUTOGRAD = _find("torch._C:DispatchKey.AutogradFunctionality")
are_modes_skipped = functools.partial(_is_excluded, _PYTHON) if _is_excluded and _PYTHON else _never
is_autograd_skipped = (
    functools.partial(_is_excluded, _AUTOGRAD)
    if _is_excluded and _AUTOGRAD
    else torch.is_inference_mode_enabled
)

# Either name is enough to run an operator below autograd. The guard also covers nested calls.
_skipping_autograd = _find("torch._C:_AutoDispatchBelowAutograd", contextlib.nullcontext)
_AFTER_AUTOGRAD = _find("torch._C:_after_autograd_keyset")


def run_below_autograd(overload: Any, keys: Any, values: tuple[Any, ...]) -> Any:
    with _skipping_autograd():
        if _AFTER_AUTOGRAD is None:
            return overload(*values)
        return overload.redispatch(keys & _AFTER_AUTOGRAD, *values)


# A Function that leaves torch.func to the dispatcher.
SingleLevelFunction = _find(
    "torch.autograd.function:_SingleLevelFunction", torch.autograd.Function, needed_for="torch.func"
)
# What compiled autograd needs of torch.autograd.Function, and SingleLevelFunction lacks.
FUNCTION_EXTRAS = {
    "_compiled_autograd_key": _find(
        "torch.autograd:Function._compiled_autograd_key", needed_for="compiled autograd"
    )
}
allowing_single_level_function = _find(
    "torch._functorch.utils:enable_single_level_autograd_function", needed_for="torch.func"
)
set_forward_mode = _find(
    "torch.autograd.forward_ad:_set_fwd_grad_enabled", needed_for="forward mode"
)
is_batched = _find("torch._C._functorch:is_batchedtensor", _never, needed_for="torch.func")
is_fake = _find("torch._subclasses.fake_tensor:is_fake", lambda x: torch.compiler.is_compiling())
call_after_backward = _find("torch.autograd:Variable._execution_engine.queue_callback", _never)

_VECTORIZE = "jacobian(vectorize=True)"
is_legacy_batched = _find("torch._C._functorch:is_legacy_batchedtensor", needed_for=_VECTORIZE)
remove_legacy_batch = _find("torch:_remove_batch_dim", needed_for=_VECTORIZE)
add_legacy_batch = _find("torch:_add_batch_dim", needed_for=_VECTORIZE)

# TorchScript then compiles a call of the function as one of the named operator.
script_as_operator = _find("torch.jit._builtins:_register_builtin", _never)

# ---- patch(), which leaves PyTorch alone if it lacks any of these ----

_for_patch = functools.partial(_find, needed_for="patch")
DispatchKey = _for_patch("torch._C:DispatchKey")
DispatchKeySet = _for_patch("torch._C:DispatchKeySet")
below_version_counts = _for_patch("torch._C:_AutoDispatchBelowADInplaceOrView")
has_kernel = _for_patch("torch._C:_dispatch_has_kernel_for_dispatch_key")
is_alias_of = _for_patch("torch._C:_is_alias_of")
is_copy_on_write = _for_patch("torch._C:_is_cow_tensor")
is_in_dispatch_mode = _for_patch("torch.utils._python_dispatch:is_in_torch_dispatch_mode")
destroy_library = _for_patch("torch.library:Library._destroy")


def hide_from_compiler(code: CodeType) -> None:
    """Make torch.compile skip this code and its callees, without the slow import of Dynamo."""
    with contextlib.suppress(AttributeError):
        frames = torch._C._dynamo.eval_frame
        with_callees = frames._FrameExecStrategy(frames._FrameAction.SKIP, frames._FrameAction.SKIP)
        frames.set_code_exec_strategy(code, with_callees)


# ---- patch("torch_geometric"), which needs those too ----

_for_layers = functools.partial(_find, needed_for="patching PyTorch Geometric")
saved_tensor_hooks = _for_layers("torch._C:_autograd._top_saved_tensors_default_hooks")
_has_global_hooks = _for_layers("torch.nn.modules.module:_has_any_global_hook")
_MODULE_HOOKS = ("_forward_pre_hooks", "_forward_hooks", "_backward_pre_hooks", "_backward_hooks")


def has_hooks(module: torch.nn.Module) -> bool:
    """Whether calling the module may do more than call `forward`."""
    own = (getattr(module, name, True) for name in (*_MODULE_HOOKS, "_compiled_call_impl"))
    return bool(_has_global_hooks() or any(own))


# ---- The compiler, which is slow to import ----


def is_compiled(tensor: torch.Tensor) -> bool:
    """Whether `torch.compile` is tracing the tensor. `torch.export` does not count."""
    return bool(is_fake(tensor)) and not torch.compiler.is_exporting()


def keep_compiler_out(package: str) -> None:
    """At a graph break, Dynamo would otherwise compile the code that the extension calls."""
    _find("torch._dynamo.trace_rules:add", _never)(package)


def break_graph(reason: str) -> None:
    """`fullgraph=True` shows the reason in its error. The compiler cannot trace `_find`."""
    if hasattr(torch._dynamo, "graph_break"):
        torch._dynamo.graph_break(msg=reason)


def name_in_stored_programs(named_tuple: type, name: str) -> None:
    register = _find("torch.utils._pytree:_register_namedtuple", needed_for="torch.export.save")
    with contextlib.suppress(RuntimeError):
        register(named_tuple, serialized_type_name=name)
