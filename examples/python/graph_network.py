"""Trains a graph attention network to find communities, with tensift and with plain PyTorch.

Each layer scores every edge, takes a softmax over each node's incoming edges, and sums the senders'
states with those weights.
"""

import statistics
import time

import torch
from torch.nn import functional

import tensift

NODES, EDGES, COMMUNITIES, WIDTH, HEADS, STEPS = 2000, 20_000, 4, 32, 4, 25

torch.manual_seed(0)
labels = torch.arange(NODES) % COMMUNITIES
features = torch.randn(NODES, WIDTH) + torch.eye(COMMUNITIES, WIDTH)[labels]
senders = torch.randint(NODES, (EDGES,))
hops = torch.randint(NODES // COMMUNITIES, (EDGES,)) * COMMUNITIES + (torch.rand(EDGES) < 0.3)
receivers = (senders + hops) % NODES  # most edges stay within a community

# The graph is fixed, so its edges are checked, grouped and transposed once.
graph = tensift.SegmentPlan(receivers, NODES, indices=senders, num_rows=NODES)


def with_tensift(states, scores):
    attention = tensift.segment_softmax(scores, plan=graph)
    return tensift.segment_reduce(states, weights=attention, plan=graph)


def with_pytorch(states, scores):
    zeros, cells = torch.zeros(NODES, HEADS), receivers[:, None].expand_as(scores)
    highest = zeros.scatter_reduce(0, cells, scores.detach(), "amax", include_self=False)
    shares = (scores - highest.index_select(0, receivers)).exp()
    attention = shares / zeros.scatter_add(0, cells, shares).index_select(0, receivers)
    messages = states.index_select(0, senders) * attention[..., None]
    cells = receivers[:, None, None].expand_as(messages)
    return torch.zeros_like(states).scatter_add(0, cells, messages)


class Layer(torch.nn.Module):
    def __init__(self, attend, outputs):
        super().__init__()
        self.attend = attend
        self.score = torch.nn.Linear(WIDTH, 2 * HEADS)
        self.combine = torch.nn.Linear(2 * WIDTH, outputs)

    def forward(self, states):
        sending, receiving = self.score(states).chunk(2, 1)
        scores = sending.index_select(0, senders) + receiving.index_select(0, receivers)
        heard = self.attend(states.view(NODES, HEADS, -1), functional.leaky_relu(scores, 0.2))
        return self.combine(torch.cat([states, heard.flatten(1)], 1))


def train(attend):
    """Return the loss at each step, and the median time of a step."""
    torch.manual_seed(1)
    model = torch.nn.Sequential(Layer(attend, WIDTH), torch.nn.Tanh(), Layer(attend, COMMUNITIES))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
    losses, times = [], []
    for _ in range(STEPS):
        started = time.perf_counter()
        loss = functional.cross_entropy(model(features), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        times.append(time.perf_counter() - started)
    return losses, statistics.median(times)


ours, our_time = train(with_tensift)
theirs, their_time = train(with_pytorch)
torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=0)
assert ours[-1] < ours[0] / 2

print("step  tensift  PyTorch")
for step in range(0, STEPS, 4):
    print(f"{step:4}  {ours[step]:.5f}  {theirs[step]:.5f}")
print(f"a step takes {our_time * 1e3:.1f} ms with tensift, {their_time * 1e3:.1f} ms with PyTorch")
