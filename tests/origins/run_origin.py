"""Runs one operator of another library, in that library's own environment and Python (3.9 on).

Usage: python run_origin.py OPERATOR FOLDER [--time]. Each FOLDER/N.in.npz gets an N.out.npz, or an
N.error. With --time, each line of input then gets the last case's time, by its quickest idiom.

An operator moves its inputs into the library's tensors, and yields its idioms. Each of those is a
call that returns once its results, still in the library's tensors, are complete.
"""

import os
import sys
import timeit
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

TIME_MARK = "seconds:"  # the libraries print lines of their own


def megengine_cond_take(data, mask):
    """Its test is fixed at "eq 1". The eager call takes bool masks alone."""
    import megengine
    from megengine.core.ops.builtin import CondTake
    from megengine.core.tensor import megbrain_graph

    graph = megbrain_graph.Graph()
    inputs = [graph.make_const(x, dtype=x.dtype, device="cpu0") for x in (data, mask)]
    outputs = megbrain_graph.apply_normal_varnode(CondTake(), *inputs)
    sinks = [megbrain_graph.OutputNode(output) for output in outputs]
    compiled = graph.compile(*(sink.outputs[0] for sink in sinks))

    def as_graph():
        compiled.execute()
        compiled.wait()
        return [sink.get_value() for sink in sinks]

    def eagerly():
        results = megengine.functional.cond_take(*tensors)
        megengine._full_sync()
        return results

    yield as_graph
    if mask.dtype == bool:
        tensors = [megengine.Tensor(x, device="cpu0") for x in (mask, data)]
        yield eagerly


def mindspore_idioms(operator, *arrays):
    """Eager, and compiled. asnumpy() waits for a result, and on the CPU shares its memory."""
    from mindspore import Tensor, jit

    tensors = [Tensor(x) for x in arrays]

    def call(function):
        results = function(*tensors)
        return [x.asnumpy() for x in (results if isinstance(results, tuple) else [results])]

    @jit
    def compiled(*inputs):
        return operator(*inputs)

    yield partial(call, operator)
    yield partial(call, compiled)


def mindspore_nonzero(x):
    from mindspore import ops

    return mindspore_idioms(ops.NonZero(), x)


def mindspore_unique_with_pad(x, pad):
    from mindspore import ops, vmap

    primitive = ops.UniqueWithPad()

    def one_row(row, row_pad):
        return primitive(row, row_pad)

    # vmap is its only way to take a batch.
    return mindspore_idioms(vmap(one_row) if x.ndim > 1 else primitive, x, pad)


def mindspore_set_size(indices, values, shape, validate):
    from mindspore.ops.operations.sparse_ops import SetSize

    return mindspore_idioms(SetSize(bool(validate)), indices, values, shape)


def mnn_scatter_nd(indices, updates, shape):
    from MNN import expr, nn

    types = {"int32": expr.int, "float32": expr.float}
    forms = [(x.shape, expr.NCHW, types[x.dtype.name]) for x in (indices, updates)]
    inputs = [expr.const(x, *forms[at]) for at, x in enumerate((indices, updates))]

    def finished(result):
        result.read()
        return [result]

    yield lambda: finished(expr.scatter_nd(*inputs, shape.tolist()))
    slots = [expr.placeholder(*form) for form in forms]
    expr.lazy_eval(True)
    module = nn.load_module(slots, [expr.scatter_nd(*slots, shape.tolist())], False)
    expr.lazy_eval(False)
    yield lambda: finished(module.forward(inputs)[0])


def as_numpy(results):
    readers = [getattr(x, "numpy", None) or getattr(x, "read", None) or x.copy for x in results]
    return [np.array(read()) for read in readers]


def turn(call):
    """Median seconds for a call and the freeing of its results, over about 50 ms."""
    repeats = max(1, int(0.05 / timeit.timeit(call, number=1)))
    return median(timeit.repeat(call, number=1, repeat=repeats))


def command(operator, folder, cases):
    """For the caller's side: stores the cases, and gives the command that runs them."""
    for number, inputs in enumerate(cases):
        np.savez(folder / f"{number}.in.npz", *inputs)
    python = Path(os.environ["ORIGIN_ENVIRONMENTS"], operator.split("_")[0], "bin/python")
    return [python, __file__, operator, folder]


def main():
    operator, folder = globals()[sys.argv[1]], Path(sys.argv[2])
    for path in sorted(folder.glob("*.in.npz")):
        number, idioms = path.name.split(".")[0], operator(*np.load(path).values())
        try:
            first = next(idioms)
            results = as_numpy(first())
            np.savez(folder / f"{number}.out.npz", *results)
        except (RuntimeError, SystemError, TypeError, ValueError) as error:
            (folder / f"{number}.error").write_text(str(error))
    if "--time" in sys.argv:
        calls = [first, *idioms]
        for call in calls:
            np.testing.assert_equal(as_numpy(call()), results)
        for _ in sys.stdin:
            print(TIME_MARK, min(map(turn, calls)), flush=True)


if __name__ == "__main__":
    main()
