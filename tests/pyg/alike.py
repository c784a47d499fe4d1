"""Runs a program with and without patch(), and requires the same results, warnings and errors."""

import warnings

import torch

import tensift

NODES, EDGES, WIDTH = 12, 40, 6


def graph():
    """The last node has no edges."""
    x = torch.randn(NODES, WIDTH, dtype=torch.float64, requires_grad=True)
    return x, torch.randint(NODES - 1, (2, EDGES))


def edge_weights(*shape):
    return torch.rand(EDGES, *shape, dtype=torch.float64, requires_grad=True)


def with_gradients(result, *inputs, **options):
    inputs = [each for each in inputs if each.requires_grad]
    pull = torch.randn(result.shape, dtype=result.dtype)
    found = torch.autograd.grad(result, inputs, pull, allow_unused=True, **options)
    return [result, torch.tensor(result.stride()), *found]


def outcome(program):
    torch.manual_seed(0)
    result = error = None
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        try:
            result = program()
        except Exception as raised:
            error = type(raised), str(raised)
    return result, error, [str(each.message) for each in warned]


def compare(program, raises=None, *, warns_once=False, **options):
    """Return the counts of the calls that were taken, without their prefix."""
    expected, error, messages = outcome(program)
    assert (error and error[0]) == raises, error
    with tensift.patch("torch_geometric", **{"min_size": 0} | options) as calls:
        found, found_error, found_messages = outcome(program)
    assert found_error == error
    assert found_messages == messages or (warns_once and set(found_messages) <= set(messages))
    torch.testing.assert_close(found, expected, equal_nan=True)
    return {name.removeprefix("pyg."): count for name, count in calls.taken.items()}


def fused(program, raises=None, **options):
    return compare(program, raises, **options).get("propagate", 0)
