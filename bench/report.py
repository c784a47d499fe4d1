"""Lays a benchmark's results out as a table."""


def markdown(columns: dict[str, list[str]]) -> str:
    """A table that also reads well as plain text. Short columns end in blanks."""
    height = max(map(len, columns.values()))
    padded = []
    for title, cells in columns.items():
        width = max(map(len, [title, *cells]))
        lines = [title, "-" * width, *cells, *[""] * (height - len(cells))]
        padded.append([line.ljust(width) for line in lines])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*padded, strict=True))
