"""The original's time over the patched time, for single calls of each kind and size.

This is where the thresholds in tensift._patch come from. Every call that can be is taken, and a
star marks those that patch() takes by default. The first column is the cost of a call that is left.
"""

import argparse
import time
from functools import partial
from statistics import median

import torch

import tensift
from bench.patched_cases import GROUPS


def seconds(call, before):
    """The median of a few calls, each after `before`."""
    clock = time.thread_time if torch.get_num_threads() == 1 else time.perf_counter
    samples, deadline = [], clock() + 0.0005
    while len(samples) < 2 or clock() < deadline:
        before()
        start = clock()
        call()
        samples.append(clock() - start)
    return median(samples[1:])


def race(call, library, before, min_size):
    plain, patched = [], []
    for _ in range(2):
        plain.append(seconds(call, before))
        with tensift.patch(library, min_size=min_size):
            patched.append(seconds(call, before))
        if plain[0] > 0.01:
            break
    return min(plain), min(patched)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the cases whose names hold one of these")
    parser.add_argument("--powers", type=int, nargs="+", default=range(8, 23, 2))
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    tensift.set_num_threads(options.threads)
    # In a program, PyTorch's threads are still spinning after the previous operator.
    wake_torch = torch.zeros(2**16).zero_
    print(f"{'':48}left, µs" + "".join(f"{f'2^{power}':>7}" for power in options.powers))
    for name, (function, inputs) in (case for group in GROUPS for case in group()):
        if options.words and not any(word in name for word in options.words):
            continue
        library, before = ("torch", wake_torch) if name.startswith("torch") else ("numpy", int)
        plain, left = race(partial(function, *inputs(256)), library, int, 2**62)
        line = f"{name:48}{(left - plain) * 1e6:8.1f} "
        for power in options.powers:
            call = partial(function, *inputs(2**power))
            plain, patched = race(call, library, before, 0)
            with tensift.patch(library) as calls:
                call()
            line += f"{plain / patched:6.2f}{'*' if calls.taken else ' '}"
            if plain > 0.004 and plain > 3 * patched:
                break
        print(line, flush=True)


if __name__ == "__main__":
    main()
