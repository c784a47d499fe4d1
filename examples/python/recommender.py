"""Trains embeddings for items that a dataframe names, and resumes from a checkpoint.

The names are not known in advance. The gradient is sparse, so a larger table slows no step.
"""

import io

import numpy as np
import pandas as pd
import torch

import tensift

CAPACITY, WIDTH, USERS, CLICKS, STEPS = 100_000, 16, 256, 5000, 10

rng = np.random.default_rng(0)


def read_clicks() -> pd.DataFrame:
    users, items = rng.integers(0, USERS, CLICKS), rng.zipf(1.3, CLICKS)
    return pd.DataFrame({"user": [f"u{n}" for n in users], "item": [f"sku-{n}" for n in items]})


def step(clicks: pd.DataFrame) -> float:
    """A user is the mean of the items that they clicked."""
    _, users = tensift.unique(clicks["user"], return_inverse=True, order="first")
    rows = vocabulary.insert(clicks["item"])  # -1 once the table is full, which "skip" passes over
    profiles = tensift.segment_reduce(
        table, users, indices=rows, reduce="mean", out_of_range="skip", sparse_grad=True
    )
    loss = profiles.square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()


vocabulary = tensift.KeyTable(np.empty(0, np.dtypes.StringDType()), capacity=CAPACITY)
table = torch.from_numpy(rng.standard_normal((CAPACITY, WIDTH), np.float32)).requires_grad_()
optimizer = torch.optim.SparseAdam([table], lr=0.1)
before, batches = table.detach().clone(), [read_clicks() for _ in range(STEPS)]
losses = [step(clicks) for clicks in batches[: STEPS // 2]]

# The keys, in order, are the whole table. As a list they pass torch.load's check for safe types.
file = io.BytesIO()
keys = vocabulary.keys().tolist()
torch.save({"keys": keys, "table": table, "optimizer": optimizer.state_dict()}, file)

checkpoint = torch.load(io.BytesIO(file.getvalue()))
vocabulary = tensift.KeyTable(checkpoint["keys"], capacity=CAPACITY)
table = checkpoint["table"]
optimizer = torch.optim.SparseAdam([table])
optimizer.load_state_dict(checkpoint["optimizer"])
losses += [step(clicks) for clicks in batches[STEPS // 2 :]]

seen = pd.concat(batches)["item"].unique().tolist()
assert vocabulary.keys().tolist() == seen
assert losses[-1] < losses[0] / 2
assert (table != before).any(1).tolist() == [row < len(seen) for row in range(CAPACITY)]
print(f"{len(seen)} items have embeddings; the loss fell from {losses[0]:.3f} to {losses[-1]:.3f}")
