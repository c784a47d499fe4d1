"""torchmetrics, and a plain PyTorch loop."""

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from bench.jobs import Call
from bench.programs.inputs import Setting, flights


def jaccard_index(_: Setting) -> Call:
    """torchmetrics: the Jaccard index of a stereo pair, in 21 shades"""
    from skimage import color, data
    from torchmetrics.classification import MulticlassJaccardIndex

    predicted, true = (
        torch.from_numpy(color.rgb2gray(view) * 20).round().long().repeat(4, 1, 1)
        for view in data.stereo_motorcycle()[:2]
    )
    true[:, :8] = 255
    return lambda: MulticlassJaccardIndex(21, ignore_index=255)(predicted, true)


def retrieval(_: Setting) -> Call:
    """torchmetrics: the mean average precision of each flight number's late arrivals"""
    from torchmetrics.retrieval import RetrievalMAP

    trips = flights().query("month == 1")
    queries = torch.tensor(trips.flight.to_numpy())
    score = torch.tensor(trips.dep_delay.to_numpy() / 60, dtype=torch.float32).sigmoid()
    late = torch.tensor(trips.arr_delay.to_numpy() > 15)

    def run():
        metric = RetrievalMAP()
        metric.update(score, late, queries)
        return metric.compute()

    return run


def small_batches(_: Setting) -> Call:
    """PyTorch: train an embedding and 2 layers on 100 batches of 32 flights"""
    trips = flights()[:3200]
    numbers = torch.tensor(trips[["dep_delay", "hour", "air_time"]].to_numpy() / 60).float()
    airports = torch.tensor(trips.dest.factorize()[0])
    late = torch.tensor(trips.arr_delay.to_numpy() > 15).long()

    def run():
        torch.manual_seed(0)
        embedding = nn.Embedding(int(airports.max()) + 1, 8)
        layers = nn.Sequential(nn.Linear(11, 64), nn.ReLU(), nn.Linear(64, 2))
        optimizer = torch.optim.SGD([*embedding.parameters(), *layers.parameters()], lr=0.01)
        for x, airport, y in DataLoader(TensorDataset(numbers, airports, late), 32, shuffle=True):
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(layers(torch.cat([x, embedding(airport)], 1)), y)
            loss.backward()
            optimizer.step()
        return loss, embedding.weight

    return run
