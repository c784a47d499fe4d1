"""Training steps of two-layer graph networks: the loss, and its gradient for every weight.

The graph is fixed, so every contestant has its edges in order of receiver before the clock starts.
The ways "as PyG" make the calls that PyTorch Geometric 2.8 makes, given a CSR matrix.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

import tensift
from bench.whole.contest import Way, way
from bench.workloads import scaled

NODES, EDGES, WIDTH, CLASSES, HEADS = 20_000, 279_000, 64, 16, 4

Aggregate = Callable[[Tensor], Tensor]


class Graph(NamedTuple):
    senders: Tensor
    receivers: Tensor
    offsets: Tensor  # of each receiver's edges
    plan: tensift.SegmentPlan

    @property
    def nodes(self) -> int:
        return len(self.offsets) - 1

    def matrix(self, values: Tensor) -> Tensor:
        shape = (self.nodes, self.nodes)
        return torch.sparse_csr_tensor(self.offsets, self.senders, values, shape)


def power_law_graph(rng: Generator, nodes: int, edges: int) -> Graph:
    """Every node sends to itself. The other ends follow a power law, and no edge repeats."""
    chances = rng.permutation(nodes) + 1.0
    chances **= -0.7
    ends = torch.from_numpy(rng.choice(nodes, (2, 2 * edges), p=chances / chances.sum()))
    drawn = (ends[0] * nodes + ends[1])[ends[0] != ends[1]].unique()
    drawn = drawn[torch.from_numpy(rng.permutation(len(drawn)))[: edges - nodes]]
    pairs = torch.cat([drawn, torch.arange(nodes) * (nodes + 1)]).sort().values
    senders, receivers = pairs % nodes, pairs // nodes
    plan = tensift.SegmentPlan(receivers, nodes, indices=senders, num_rows=nodes)
    return Graph(senders, receivers, tensift.group_by(receivers, nodes)[1], plan)


def normal(rng: Generator, *shape: int) -> Tensor:
    return torch.from_numpy(rng.standard_normal(shape, "float32"))


class Task:
    def __init__(self, rng: Generator, scale: float, *shapes: tuple[int, ...]) -> None:
        self.graph = power_law_graph(rng, scaled(NODES, scale), scaled(EDGES, scale))
        self.features = normal(rng, self.graph.nodes, WIDTH)
        self.labels = torch.from_numpy(rng.integers(0, CLASSES, self.graph.nodes))
        self.weights = [(normal(rng, *shape) / 8).requires_grad_() for shape in shapes]

    def step(self, scores: Tensor) -> tuple[Tensor, ...]:
        loss = functional.cross_entropy(scores, self.labels)
        return loss, *torch.autograd.grad(loss, self.weights)


class KeptTranspose(torch.autograd.Function):
    """A CSR product whose backward pass does not transpose the matrix again."""

    @staticmethod
    def forward(ctx, matrix: Tensor, transposed: Tensor, x: Tensor) -> Tensor:
        ctx.transposed = transposed
        return matrix @ x

    @staticmethod
    def backward(ctx, gradient: Tensor) -> tuple[None, None, Tensor]:
        return None, None, ctx.transposed @ gradient


def kept_transpose(matrix: Tensor) -> Aggregate:
    return partial(KeptTranspose.apply, matrix, matrix.t().to_sparse_csr())


def gcn(rng: Generator, scale: float) -> Iterator[Way]:
    """A GCN training step: 20,000 nodes, 279,000 power-law edges, 64 features"""
    task = Task(rng, scale, (WIDTH, WIDTH), (WIDTH, CLASSES))
    graph, (first, last) = task.graph, task.weights
    degrees = graph.offsets.diff().float()
    strengths = (degrees[graph.senders] * degrees[graph.receivers]).rsqrt()
    matrix = graph.matrix(strengths)

    def step(aggregate: Aggregate) -> tuple[Tensor, ...]:
        return task.step(aggregate(aggregate(task.features @ first).relu() @ last))

    ways = {
        "tensift": partial(tensift.segment_reduce, plan=graph.plan, weights=strengths),
        "torch CSR product, as PyG": partial(torch.sparse.mm, matrix),
        "torch CSR product, transpose kept": kept_transpose(matrix),
    }
    return (way(name, partial(step, aggregate)) for name, aggregate in ways.items())


def graphsage(rng: Generator, scale: float) -> Iterator[Way]:
    """A GraphSAGE training step with means, on that graph"""
    task = Task(rng, scale, *[(WIDTH, WIDTH)] * 2, *[(WIDTH, CLASSES)] * 2)
    graph = task.graph
    ones = graph.matrix(torch.ones(len(graph.senders)))
    shares = graph.matrix(1 / graph.offsets.diff()[graph.receivers])

    def step(mean: Aggregate) -> tuple[Tensor, ...]:
        def layer(x: Tensor, own: Tensor, theirs: Tensor) -> Tensor:
            return torch.addmm(x @ own, mean(x), theirs)

        return task.step(layer(layer(task.features, *task.weights[:2]).relu(), *task.weights[2:]))

    ways = {
        "tensift": partial(tensift.segment_reduce, plan=graph.plan, reduce="mean"),
        "torch CSR product, as PyG": lambda x: torch.sparse.mm(ones, x, "mean"),
        "torch CSR product, transpose kept": kept_transpose(shares),
    }
    return (way(name, partial(step, mean)) for name, mean in ways.items())


# Each takes the states, [nodes, heads, width], and each node's score as a sender and as a receiver.


def attend(graph: Graph, x: Tensor, sending: Tensor, receiving: Tensor) -> Tensor:
    scores = tensift.gather(sending, graph.senders) + tensift.gather(receiving, graph.receivers)
    shares = tensift.segment_softmax(functional.leaky_relu(scores, 0.2), plan=graph.plan)
    return tensift.segment_reduce(x, weights=shares, plan=graph.plan)


def exponentials(graph: Graph, sending: Tensor, receiving: Tensor) -> tuple[Tensor, Tensor]:
    """Each edge's part of a softmax, and each receiver's sum of those."""
    scores = sending.index_select(0, graph.senders) + receiving.index_select(0, graph.receivers)
    scores = functional.leaky_relu(scores, 0.2)
    zeros, cells = torch.zeros_like(sending), graph.receivers[:, None].expand_as(scores)
    highest = zeros.scatter_reduce(0, cells, scores.detach(), "amax", include_self=False)
    shares = (scores - highest.index_select(0, graph.receivers)).exp()
    return shares, zeros.scatter_add(0, cells, shares)


def attend_by_messages(graph: Graph, x: Tensor, sending: Tensor, receiving: Tensor) -> Tensor:
    shares, sums = exponentials(graph, sending, receiving)
    shares = shares / sums.index_select(0, graph.receivers)
    messages = shares[..., None] * x.index_select(0, graph.senders)
    cells = graph.receivers[:, None, None].expand_as(messages)
    return torch.zeros_like(x).scatter_add_(0, cells, messages)


def attend_by_heads(
    product: Callable[[Graph, Tensor, Tensor], Tensor],
    graph: Graph,
    x: Tensor,
    sending: Tensor,
    receiving: Tensor,
) -> Tensor:
    shares, sums = exponentials(graph, sending, receiving)
    heads = zip(shares.T.contiguous(), x.transpose(0, 1).contiguous(), strict=True)
    return torch.stack([product(graph, *head) for head in heads], 1) / sums[..., None]


def bag_product(graph: Graph, shares: Tensor, x: Tensor) -> Tensor:
    return functional.embedding_bag(
        graph.senders, x, graph.offsets[:-1], mode="sum", per_sample_weights=shares
    )


def csr_product(graph: Graph, shares: Tensor, x: Tensor) -> Tensor:
    return torch.sparse.mm(graph.matrix(shares), x, "sum")


def gat(rng: Generator, scale: float) -> Iterator[Way]:
    """A GAT training step with 4 heads, on that graph"""
    shapes = (WIDTH, WIDTH), (2, HEADS, WIDTH // HEADS), (WIDTH, CLASSES), (2, 1, CLASSES)
    task = Task(rng, scale, *shapes)

    def step(attention: Callable[..., Tensor]) -> tuple[Tensor, ...]:
        def layer(x: Tensor, weight: Tensor, scoring: Tensor) -> Tensor:
            x = (x @ weight).view(-1, *scoring.shape[1:])
            return attention(task.graph, x, *((x * side).sum(2) for side in scoring)).flatten(1)

        return task.step(layer(layer(task.features, *task.weights[:2]).relu(), *task.weights[2:]))

    ways = {
        "tensift": attend,
        "torch scatter_add_, as PyG": attend_by_messages,
        "torch embedding_bag": partial(attend_by_heads, bag_product),
        "torch CSR product": partial(attend_by_heads, csr_product),
    }
    return (way(name, partial(step, attention)) for name, attention in ways.items())
