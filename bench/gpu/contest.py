"""Checks, times and profiles one row, in a process that has the device."""

import os
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import Any, NamedTuple

import torch
from torch import Tensor

from bench.gpu import workloads
from bench.gpu.device import Rehearsal
from bench.gpu.peers import idioms
from bench.gpu.rows import Draw, Inputs, Row
from bench.jobs import Call

# Contestants take turns, so that a slow spell of the host falls on all of them.
TURNS = 5
LEAST_REPEATS, MOST_REPEATS = 2, 100  # in a turn
# A contestant stops short of the least repeats once it has taken this many times its allowance.
LONGEST_OVERRUN = 4


def as_tensors(results: Any) -> list[Tensor]:
    several = results if isinstance(results, tuple | list) else [results]
    return [x if isinstance(x, Tensor) else torch.from_dlpack(x) for x in several]


def comparable(kind: str, inputs: Inputs, results: list[Tensor]) -> list[Tensor]:
    """A peer may give the ties of a top k, and groups by first occurrence, in any order."""
    if kind == "top_k":
        values, indices, *gradients = results
        are_distinct = indices.sort().values.diff().all()
        return [values, inputs[0].gather(-1, indices.long()), are_distinct, *gradients]
    if kind not in ("unique_first", "table_insert"):
        return results
    values, inverse = results
    return [values.sort().values, values[inverse]]


def agree(kind: str, actual: list[Tensor], expected: list[Tensor]) -> bool:
    pairs = zip(actual, expected, strict=True)
    if kind in {"softmax", "variance"}:  # each library rounds these in its own way
        return all(torch.allclose(a, b, rtol=1e-3, atol=1e-5) for a, b in pairs)
    return all(torch.equal(a.to(b.dtype), b) for a, b in pairs)


def with_gradients(forward: Call, inputs: Inputs) -> Call:
    """Adds the backward pass of the first result, if any input requires a gradient."""
    leaves = [x for x in inputs if isinstance(x, Tensor) and x.requires_grad]
    if not leaves:
        return forward
    first = as_tensors(forward())[0]
    upstream = Draw(first.device.type).summands(*first.shape, dtype=first.dtype)

    def call() -> list[Tensor]:
        results = forward()
        results = [results] if isinstance(results, Tensor) else results
        return [*results, *torch.autograd.grad(results[0], leaves, upstream)]

    return call


class Contestant(NamedTuple):
    who: str
    call: Call
    report: Callable[[float], None]  # takes the median so far
    samples: list[float]


@dataclass
class Contest:
    device: Rehearsal
    scale: float
    seconds: float  # of repeats, for each contestant
    tell: Callable[..., None]  # takes the name of a method of Findings, and its arguments

    def samples(self, call: Call) -> list[float]:
        """One turn. The caller has made one call already, so kernels are loaded and compiled."""
        samples, allowance = [self.device.seconds(call)], self.seconds / TURNS
        while len(samples) < MOST_REPEATS:
            overrun = LONGEST_OVERRUN if len(samples) < LEAST_REPEATS else 1
            if sum(samples) > overrun * allowance:
                break
            samples.append(self.device.seconds(call))
        return samples

    @contextmanager
    def attempt(self, who: str) -> Iterator[None]:
        """An exception is reported, and the work goes on. A sticky CUDA error ends the process."""
        self.tell("begin", who)
        try:
            yield
            self.device.synchronize()
        except Exception as error:
            traceback.print_exc(limit=-3)
            self.tell("fail", f"raised {error!r:.150}")
            try:
                self.device.synchronize()
            except RuntimeError:
                os._exit(1)

    def ours(self, row: Row, inputs: Inputs, form: str) -> Call:
        call = with_gradients(workloads.call(row, inputs, form), inputs)
        return self.device.graphed(call) if row.kind in workloads.GRAPHED_KINDS else call

    def race(self, row: Row, name: str, peer: Any) -> None:
        """Times the peer's idioms, and checks each form against each. PyTorch's race times ours."""
        inputs, expected = row.inputs(self.device.name, self.scale), {}
        contestants: list[Contestant] = []

        def enter(who: str, call: Call, report: Callable[[float], None]) -> None:
            contestant = Contestant(who, call, report, [])
            self.take_turn(contestant)
            contestants.append(contestant)

        for form in row.forms:
            with self.attempt(f"tensift{form}"):
                call = self.ours(row, inputs, form)
                results = as_tensors(call())
                expected[form] = comparable(row.kind, inputs, results)
                if name == "torch":
                    enter(f"tensift{form}", call, partial(self.tell, "time_ours", form))
        with self.attempt(name):
            for idiom in idioms(peer, row.kind, inputs):
                with self.attempt(f"{name} {idiom.name}"):
                    call = with_gradients(idiom.call, inputs)
                    results = as_tensors(idiom.finish(*as_tensors(call())))
                    actual = comparable(row.kind, inputs, results)
                    for form in expected:
                        if not agree(row.kind, actual, expected[form]):
                            self.tell("fail", f"DISAGREES with tensift{form}")
                    enter(f"{name} {idiom.name}", call, partial(self.tell, "time_peer"))
                self.tell("begin", name)
        for contestant in contestants * (TURNS - 1):
            if sum(contestant.samples) < LONGEST_OVERRUN * self.seconds:
                with self.attempt(contestant.who):
                    self.take_turn(contestant)

    def take_turn(self, contestant: Contestant) -> None:
        contestant.samples.extend(self.samples(contestant.call))
        contestant.report(median(contestant.samples))

    def profile(self, row: Row) -> None:
        inputs = row.inputs(self.device.name, self.scale)
        for form in row.forms:
            with self.attempt(f"the profile of tensift{form}"):
                call = self.ours(row, inputs, form)
                call()
                self.tell("list_launches", form, self.device.launches(call))
