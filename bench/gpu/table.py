"""Checks and times the GPU workloads against the peers. Times are printed in µs.

Each stage, which is one peer or the profile, runs in a process of its own. After a crash or a hang,
a new process goes on from the next row.
"""

import argparse
import multiprocessing
import os
import time
import warnings
from multiprocessing.connection import Connection
from pathlib import Path

from bench.gpu.contest import Contest
from bench.gpu.device import DEVICES
from bench.gpu.findings import Findings
from bench.gpu.peers import PEERS, takes_part
from bench.gpu.workloads import ROWS

PROFILE = "profile"  # a stage of its own, since the profiler slows the calls that follow it


def work(stage: str, names: list[str], args: argparse.Namespace, pipe: Connection) -> None:
    warnings.filterwarnings("ignore", "Sparse|.*Profiler clears")
    device = DEVICES[args.device]
    contest = Contest(device, args.scale, args.seconds, lambda *message: pipe.send(message))
    if stage != PROFILE:
        peer = PEERS[stage](args.cub if stage == "cub" else device)
        contest.tell("describe_peer", stage, peer.version)
    if stage == "torch":
        contest.tell("describe_machine", device.describe())
    for name in names:
        contest.tell("start_row")
        with contest.attempt("making the inputs"):
            if stage == PROFILE:
                contest.profile(ROWS[name])
            else:
                contest.race(ROWS[name], stage, peer)
        if stage in ("cupy", "jax"):  # their allocators cannot take what PyTorch has cached
            device.release_memory()
        contest.tell("end_row")
    os._exit(0)  # a framework's teardown can take seconds


def follow(stage: str, names: list[str], args: argparse.Namespace, findings: Findings) -> None:
    """Runs one process, and takes the rows that it starts out of `names`."""
    # This process never touches the device, so a fork is safe, and saves importing PyTorch again.
    reader, writer = multiprocessing.Pipe(duplex=False)
    worker = multiprocessing.get_context("fork").Process(
        target=work, args=(stage, list(names), args, writer)
    )
    worker.start()
    writer.close()
    findings.name, findings.who, count = stage, "setting up", len(names)
    try:
        while reader.poll(args.patience):
            method, *arguments = reader.recv()
            if method == "start_row":
                findings.name = names.pop(0)
            elif method != "end_row":
                getattr(findings, method)(*arguments)
            else:
                findings.print_race(stage)
                if args.out:
                    findings.write(args.out)
                if not names or time.monotonic() > args.deadline:
                    return
        findings.fail(f"hung for {args.patience:g} s")
    except EOFError:
        worker.join(args.patience)
        findings.fail(f"ended its process, with status {worker.exitcode}")
    finally:
        worker.kill()
        worker.join(args.patience)
    if len(names) == count:
        names.clear()


def run_stage(stage: str, args: argparse.Namespace, findings: Findings) -> None:
    names = [
        name
        for name, row in findings.rows.items()
        # What failed beside PyTorch would only fail again.
        if stage == "torch" or len(findings.ours[name]) == len(row.forms)
        if stage == PROFILE or takes_part(stage, row)
    ]
    started = time.monotonic()
    args.deadline = started + (float("inf") if stage in ("torch", PROFILE) else args.peer_limit)
    while names and time.monotonic() <= args.deadline:
        follow(stage, names, args, findings)
    if names:
        findings.name, findings.who = names[0], stage
        findings.fail(f"ran out of time, with {len(names)} rows left")
    print(f"-- {stage} took {time.monotonic() - started:.0f} s", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.gpu.table", description=__doc__)
    option = parser.add_argument
    option("rows", nargs="*", help="parts of the names of rows to run; default all")
    option("--device", choices=DEVICES, default="cuda")
    option("--scale", type=float, default=1.0, help="multiplies the element counts")
    option("--seconds", type=float, default=0.04, help="of repeats, for each call")
    option("--peers", nargs="*", choices=["cupy", "jax"], default=["cupy", "jax"])
    option("--cub", help="the library built from cub_select.cu, to have CUB as a peer")
    option("--torch-only", action="store_true", help="leave the other peers out")
    option("--kernels", action="store_true", help="also list the launches of tensift's calls")
    option("--patience", type=float, default=30, help="the seconds after which a call has hung")
    option("--peer-limit", type=float, default=90, help="the seconds for each peer but PyTorch")
    option("--out", type=Path, help="a folder for the page of times, and every launch")
    args = parser.parse_args()
    rows = {name: row for name, row in ROWS.items() if any(p in name for p in args.rows or [""])}
    if not rows:
        parser.error(f"no row matches; the rows are {', '.join(ROWS)}")
    if args.out:
        args.out.mkdir(parents=True, exist_ok=True)

    findings = Findings(rows, args.scale)
    others = [] if args.torch_only else ["cub"] * bool(args.cub) + args.peers
    for stage in ["torch", *[PROFILE] * args.kernels, *others]:
        run_stage(stage, args, findings)
    findings.is_finished = True
    if args.out:
        findings.write(args.out)
    print(findings.summary())
    if findings.problems:
        print(f"{len(findings.problems)} FAILED, first {findings.problems[0]}")
    return bool(findings.problems)


if __name__ == "__main__":
    raise SystemExit(main())
