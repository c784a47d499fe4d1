"""What a run of the GPU benchmark has found so far, as lines to print and as a page.

The page lists every row and form. docs/gpu-performance.md is a digest of one run's page.
"""

import platform
import re
import textwrap
from collections import Counter, defaultdict
from pathlib import Path
from statistics import geometric_mean

import tensift
from bench.gpu.rows import MARKS, Row
from bench.race import Times, duration
from bench.report import markdown

PAGE, LAUNCHES = "gpu-performance.md", "launches.txt"
SHOWN_KERNELS = 6

METHOD = """A time is the median wall time from a call in Python until the device is idle, and
includes allocating the results. tensift and PyTorch take five turns each, but short calls still
vary with the host between runs. Inputs are on the device already, and every idiom's results are
first checked equal to tensift's, or for a softmax, close. A ratio is the time of the fastest peer's
best idiom (`bench/gpu`) over tensift's. Rows that end in `_skip` have `out_of_range="skip"`, and
those with `_any_order` have `deterministic=False`; the peers' calls stay the same."""


def short_name(kernel: str) -> str:
    """Without namespaces and parameters."""
    return re.sub(r"^void |(\w+|\(anonymous namespace\))::", "", kernel).split("(")[0].strip()


def table(titles: list[str], lines: list[list[str]]) -> str:
    return markdown({title: [line[i] for line in lines] for i, title in enumerate(titles)})


class Findings:
    def __init__(self, rows: dict[str, Row], scale: float) -> None:
        self.rows, self.scale = rows, scale
        self.name, self.who = "", ""  # the row in progress, and whose call
        self.machine = ""
        self.versions = {"tensift": f"tensift {tensift.__version__}"}
        self.ours: dict[str, dict[str, float]] = defaultdict(dict)
        self.peers: dict[str, dict[str, float]] = defaultdict(dict)
        self.launches: list[str] = []
        self.problems: list[str] = []
        self.is_finished = False

    def describe_machine(self, machine: str) -> None:
        self.machine = machine

    def describe_peer(self, peer: str, version: str) -> None:
        self.versions[peer] = version

    def begin(self, who: str) -> None:
        self.who = who

    def fail(self, how: str) -> None:
        self.problems.append(f"{self.name}: {self.who} {how}")
        print(f"FAILED {self.problems[-1]}", flush=True)

    def time_ours(self, form: str, seconds: float) -> None:
        self.ours[self.name][form] = seconds

    def time_peer(self, seconds: float) -> None:
        self.peers[self.name][self.who] = seconds

    def list_launches(self, form: str, launches: list[tuple[str, float]]) -> None:
        totals, counts = Counter[str](), Counter[str]()
        title = f"{self.name}{form}: {len(launches)} in {sum(s for _, s in launches) * 1e6:.0f} µs"
        self.launches.append(title)
        for kernel, seconds in launches:
            self.launches.append(f"{seconds * 1e6:10.1f}  {short_name(kernel)[:120]}")
            name = short_name(kernel).split("<")[0][:24]
            totals[name] += seconds * 1e6
            counts[name] += 1
        longest = [
            f"{name} {total:.0f}" + f" x{counts[name]}" * (counts[name] > 1)
            for name, total in totals.most_common(SHOWN_KERNELS)
        ]
        print(f"{title}: {', '.join(longest)}", flush=True)

    def idioms(self, name: str, peer: str = "") -> dict[str, float]:
        return {who: time for who, time in self.peers[name].items() if who.startswith(peer)}

    def print_race(self, peer: str) -> None:
        """One line: each form's ratio and µs, and then the peer's µs."""
        if idioms := self.idioms(self.name, peer):
            ours = [
                f"{form[1:]} {min(idioms.values()) / time:.2f}x {time * 1e6:.0f}".strip()
                for form, time in self.ours[self.name].items()
            ]
            theirs = [f"{who.removeprefix('torch ')} {t * 1e6:.0f}" for who, t in idioms.items()]
            print(f"{self.name:24} {', '.join(ours)} | {', '.join(theirs)}", flush=True)

    def mean(self, peer: str, title: str) -> str:
        ratios = [
            Times(forms[""], self.idioms(name, peer)).ratio
            for name, forms in self.ours.items()
            if "" in forms and self.idioms(name, peer)
        ]
        if not ratios:
            return f"unknown over {title}"
        behind = f"behind on {sum(ratio < 1 for ratio in ratios)} of {len(ratios)}"
        return f"{geometric_mean(ratios):.2f}x over {title} ({behind})"

    def summary(self) -> str:
        means = f"{self.mean('torch', 'PyTorch')}, and {self.mean('', 'the fastest peer')}"
        return f"With default options, the geometric mean is {means}."

    def line(self, name: str, form: str) -> list[str]:
        times = Times(self.ours[name][form], self.idioms(name))
        race = [times.fastest_peer, f"{times.ratio:.2f}x"] if times.peers else ["", ""]
        return [name + form, duration(times.ours), *race]

    def page(self) -> str:
        setting = (
            f"Measured on {self.machine}, with Python {platform.python_version()}, "
            f"{', '.join(self.versions.values())}."
        )
        if self.scale != 1:
            setting += f" Inputs have {self.scale:g} times the elements listed."
        problems = self.problems + ["The run did not finish."] * (not self.is_finished)
        titles = ["Workload", "tensift", "Fastest peer", "Ratio"]
        marks = "; ".join(f"{mark} {meaning}" for mark, meaning in MARKS.items())
        blocks = [
            "# GPU performance",
            textwrap.fill(f"{setting} {self.summary()}", 100),
            "\n".join(f"- **Incomplete:** {problem}" for problem in problems),
            table(
                titles, [self.line(name, form) for name in self.rows for form in self.ours[name]]
            ),
            textwrap.fill(f"A marked peer does less than tensift's default call: {marks}.", 100),
            textwrap.fill(METHOD, 100),
            "## Inputs",
            table(["Workload", "Input"], [[name, row.about] for name, row in self.rows.items()]),
        ]
        return "\n\n".join(filter(None, blocks)) + "\n"

    def write(self, folder: Path) -> None:
        (folder / PAGE).write_text(self.page())
        if self.launches:
            (folder / LAUNCHES).write_text("\n".join([*self.launches, ""]))
