"""Times compiled JAX programs that call tensift against the same jobs in JAX's own terms."""

import argparse
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import tensift
import tensift.jax
from bench import workloads
from bench.race import duration, limit_threads, medians
from bench.report import markdown


class Row(NamedTuple):
    about: str
    inputs: tuple[np.ndarray, ...]
    theirs: Callable[..., Any]
    ours: Callable[..., Any]


def unique(about: str, x: np.ndarray) -> Row:
    """Here and in `nonzero`, the size is just what the result needs."""
    size = len(np.unique(x))
    return Row(
        f"`unique`, {about}",
        (x,),
        lambda x: jnp.unique(x, size=size),
        lambda x: tensift.unique(x, size=size)[0],
    )


def nonzero(about: str, x: np.ndarray) -> Row:
    size = int(np.count_nonzero(x))
    return Row(
        f"`nonzero`, {about}",
        (x,),
        lambda x: jnp.stack(jnp.nonzero(x, size=size)),
        lambda x: tensift.nonzero(x, size=size)[0],
    )


def bags(rng: np.random.Generator, count: int) -> Iterator[Row]:
    terms, segments = max(count // 32, 1), max(count // 512, 1)
    table = workloads.summands(rng, (terms, 32))
    rows, ids = rng.integers(0, terms, terms, np.int32), rng.integers(0, segments, terms, np.int32)
    inputs = table, workloads.summands(rng, (terms,)), rows, ids

    def theirs(table: Any, weights: Any, rows: Any, ids: Any) -> Any:
        return jax.ops.segment_sum(table[rows] * weights[:, None], ids, segments)

    def ours(table: Any, weights: Any, rows: Any, ids: Any) -> Any:
        return tensift.segment_reduce(table, ids, segments, indices=rows, weights=weights)

    def gradient(bag: Callable[..., Any]) -> Callable[..., Any]:
        return jax.grad(lambda *arrays: (bag(*arrays) ** 2).sum(), (0, 1))

    yield Row("`segment_reduce`, weighted rows of 32", inputs, theirs, ours)
    yield Row("its gradients", inputs, gradient(theirs), gradient(ours))


def rows(count: int) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    floats = rng.random(count, np.float32)
    yield unique("int32 ids, a tenth distinct", rng.integers(0, count // 10 + 1, count, np.int32))
    yield unique("random float32", floats)
    yield nonzero("bools, 1% true", workloads.mask(rng, count, 0.01))
    yield nonzero("bools, half true", workloads.mask(rng, count, 0.5))
    yield Row(
        "`top_k`, 100 of random float32",
        (floats,),
        lambda x: jax.lax.top_k(x, min(count, 100)),
        lambda x: tensift.top_k(x, min(count, 100)),
    )
    at = rng.integers(0, count, count, np.int32)
    yield Row("`take`, random float32", (floats, at), lambda x, at: x[at], tensift.take)
    yield from bags(rng, count)


def race(row: Row, seconds: float) -> list[float]:
    """Median seconds for JAX's program, and for ours, once their results prove equal."""
    arrays = [jnp.array(x) for x in row.inputs]
    programs = [jax.jit(program).lower(*arrays).compile() for program in (row.theirs, row.ours)]
    results = [jax.tree.leaves(program(*arrays)) for program in programs]
    if not all(np.array_equal(*pair) for pair in zip(*results, strict=True)):
        raise SystemExit(f"tensift and JAX disagree on {row.about}")
    calls = [lambda run=program: jax.block_until_ready(run(*arrays)) for program in programs]
    return medians(calls, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.jax_jit", description=__doc__)
    add = parser.add_argument
    add("--threads", type=int, default=2)
    add("--elements", type=int, default=10**6)
    add("--seconds", type=float, default=0.45, help="of repeats, for each contestant and row")
    args = parser.parse_args()
    limit_threads(args.threads)
    jax.config.update("jax_platforms", "cpu")

    columns: dict[str, list[str]] = {"Job": [], "JAX": [], "tensift": [], "Ratio": []}
    for row in rows(args.elements):
        theirs, ours = race(row, args.seconds)
        cells = row.about, duration(theirs), duration(ours), f"{theirs / ours:.1f}x"
        for column, cell in zip(columns.values(), cells, strict=True):
            column.append(cell)
    print(f"JAX {jax.__version__}, {args.threads} threads, {args.elements} elements\n")
    print(markdown(columns))


if __name__ == "__main__":
    main()
