"""Lays a benchmark's results out as a table."""

from bench.race import Times, duration


def markdown(columns: dict[str, list[str]]) -> str:
    """A table that also reads well as plain text. Short columns end in blanks."""
    height = max(map(len, columns.values()))
    padded = []
    for title, cells in columns.items():
        width = max(map(len, [title, *cells]))
        lines = [title, "-" * width, *cells, *[""] * (height - len(cells))]
        padded.append([line.ljust(width) for line in lines])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*padded, strict=True))


def against_fastest(title: str, rows: dict[str, Times]) -> str:
    return markdown(
        {
            title: list(rows),
            "tensift": [duration(times.ours) for times in rows.values()],
            "Fastest peer": [times.fastest_peer for times in rows.values()],
            "Its time": [duration(min(times.peers.values())) for times in rows.values()],
            "Ratio": [f"{times.ratio:.2f}x" for times in rows.values()],
        }
    )
