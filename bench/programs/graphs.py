"""PyTorch Geometric. Features and labels are drawn, with PubMed's 500 columns and 3 classes."""

from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

import numpy as np
import torch
from scipy import sparse
from torch import nn
from torch_geometric import nn as gnn
from torch_geometric import utils
from torch_geometric.data import Data
from torch_geometric.datasets import KarateClub
from torch_geometric.loader import DataLoader

from bench.jobs import Call
from bench.programs.inputs import Setting, links

FEATURES, HIDDEN, CLASSES = 500, 64, 3


@cache
def citations(edges: Path | None, two_hop: bool = False) -> Data:
    ends = links(edges)
    nodes = int(ends.max()) + 1
    linked = sparse.csr_array((np.ones(ends.shape[1]), tuple(ends)), (nodes, nodes))
    linked += linked.T
    if two_hop:
        linked += linked @ linked
    linked.sort_indices()
    edge_index = utils.remove_self_loops(torch.from_numpy(np.stack(linked.nonzero())).long())[0]
    draw = torch.Generator().manual_seed(0)
    x = torch.randn(nodes, FEATURES, generator=draw)
    return Data(x, edge_index, y=torch.randint(CLASSES, [nodes], generator=draw))


def training(
    setting: Setting,
    make_model: Callable[[], nn.Module],
    batches: Callable[[], Iterable[Data]],
    inputs: tuple[str, ...] = ("x", "edge_index"),
) -> Call:
    """A step on each batch. The learning rate is 0, so that every run has the same results."""
    torch.manual_seed(0)
    model = make_model()
    optimizer = torch.optim.Adam(model.parameters(), lr=0)
    forward = torch.compile(model) if setting.compiled else model

    def run():
        losses = []
        for batch in batches():
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(forward(*(batch[name] for name in inputs)), batch.y)
            loss.backward()
            optimizer.step()
            losses.append(loss.detach())
        gradient = torch.cat([parameter.grad.ravel() for parameter in model.parameters()])
        return torch.stack(losses), gradient

    return run


def full_step(setting: Setting, model: type, two_hop: bool = False, **options: int) -> Call:
    graph = citations(setting.edges, two_hop)
    return training(
        setting, lambda: model(FEATURES, HIDDEN, 2, CLASSES, **options), lambda: [graph]
    )


def gcn(setting: Setting) -> Call:
    """PyTorch Geometric: a training step of a 2-layer GCN"""
    return full_step(setting, gnn.GCN)


def gat(setting: Setting) -> Call:
    """PyTorch Geometric: a step of GAT, with 8 heads"""
    return full_step(setting, gnn.GAT, heads=8)


def graphsage(setting: Setting) -> Call:
    """PyTorch Geometric: a step of GraphSAGE"""
    return full_step(setting, gnn.GraphSAGE)


def gcn_two_hop(setting: Setting) -> Call:
    """PyTorch Geometric: a GCN step on the two-hop graph"""
    return full_step(setting, gnn.GCN, two_hop=True)


def gat_two_hop(setting: Setting) -> Call:
    """PyTorch Geometric: a GAT step on the two-hop graph"""
    return full_step(setting, gnn.GAT, two_hop=True, heads=8)


def sampled_batches(setting: Setting) -> Call:
    """PyTorch Geometric: GraphSAGE on 4 fresh neighbourhoods of 64 nodes"""
    graph = citations(setting.edges)
    seeds = torch.randperm(graph.num_nodes, generator=torch.Generator().manual_seed(0))[:256]

    def batches():
        for some in seeds.split(64):
            nodes, edge_index, *_ = utils.k_hop_subgraph(
                some, 2, graph.edge_index, relabel_nodes=True, num_nodes=graph.num_nodes
            )
            yield Data(graph.x[nodes], edge_index, y=graph.y[nodes])

    return training(setting, lambda: gnn.GraphSAGE(FEATURES, HIDDEN, 2, CLASSES), batches)


def molecule_batches(setting: Setting) -> Call:
    """PyTorch Geometric: GIN on 4 fresh batches of 128 graphs of 10 to 40 nodes"""
    torch.manual_seed(0)
    graphs = []
    for atoms in torch.randint(10, 41, [512]).tolist():
        later = torch.arange(1, atoms)
        bonds = utils.to_undirected(torch.stack([later, (torch.rand(atoms - 1) * later).long()]))
        graphs.append(Data(torch.randn(atoms, 16), bonds, y=torch.randint(CLASSES, [1])))

    class Classifier(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers, self.head = gnn.GIN(16, HIDDEN, 3), nn.Linear(HIDDEN, CLASSES)

        def forward(self, x, edge_index, batch):
            return self.head(gnn.global_mean_pool(self.layers(x, edge_index), batch))

    loader = DataLoader(graphs, batch_size=128)
    return training(setting, Classifier, lambda: loader, ("x", "edge_index", "batch"))


def tiny_graph(setting: Setting) -> Call:
    """PyTorch Geometric: 50 GCN steps on the karate club's 34 nodes"""
    club = KarateClub()
    graph, sizes = club[0], (club.num_features, 16, 2, club.num_classes)
    return training(setting, lambda: gnn.GCN(*sizes), lambda: [graph] * 50)


def to_undirected(setting: Setting) -> Call:
    """PyTorch Geometric: `to_undirected` of the two-hop graph's links, shuffled"""
    edge_index = citations(setting.edges, two_hop=True).edge_index
    one_way = edge_index[:, edge_index[0] < edge_index[1]]
    shuffled = one_way[:, np.random.default_rng(0).permutation(one_way.shape[1])]
    return lambda: utils.to_undirected(shuffled)


def subgraph(setting: Setting) -> Call:
    """PyTorch Geometric: the `subgraph` on half of the two-hop graph's nodes"""
    graph = citations(setting.edges, two_hop=True)
    half = torch.from_numpy(np.random.default_rng(0).permutation(graph.num_nodes)[::2].copy())
    return lambda: utils.subgraph(half, graph.edge_index, relabel_nodes=True)[0]
