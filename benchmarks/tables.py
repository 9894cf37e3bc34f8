"""Markdown tables of results, printed row by row."""


def format_duration(seconds: float) -> str:
    """Format a duration in s, ms or µs, to three significant digits below 1,000 s."""
    if seconds >= 1000:
        return f"{seconds:.5g} s"  # three digits would switch to exponent notation
    if seconds >= 1:
        return f"{seconds:.3g} s"
    if seconds >= 1e-3:
        return f"{seconds * 1e3:.3g} ms"
    return f"{seconds * 1e6:.3g} µs"


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*column_names: object) -> None:
    print_row(*column_names)
    print("|" + "---|" * len(column_names))


def print_comparison_header() -> None:
    """Start a table whose rows come from `print_comparison`."""
    print_header("Task", "Ours", "Peer", "Peer's time", "Ratio", "Check")


def print_comparison(
    task: str, seconds: float, seconds_by_peer: dict[str, float], check: str = ""
) -> None:
    """Print our time, the fastest peer's time and the speedup. `check` compares the results."""
    peer, peer_seconds = min(seconds_by_peer.items(), key=lambda item: item[1])
    speedup = f"{peer_seconds / seconds:.1f}"
    print_row(task, format_duration(seconds), peer, format_duration(peer_seconds), speedup, check)
