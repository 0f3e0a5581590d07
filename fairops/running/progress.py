"""Progress on standard error: a bar with the time left, or plain lines in a log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn


def note(text: str) -> None:
    Console(stderr=True).print(text, markup=False, highlight=False, emoji=False, soft_wrap=True)


def time_left(share: float, elapsed: float) -> str:
    # Early on, imports and compiling would make the estimate several times too long.
    if share < (0.05 if elapsed > 120 else 1 / 3):
        return "estimating time left"
    minutes, seconds = divmod(round(elapsed * (1 - share) / share), 60)
    return f"about {minutes}:{seconds:02} left"


@contextmanager
def progress_bar(total_cost: float, status: str) -> Iterator[Callable[[float, str], None]]:
    """Give a function that advances the bar by a cost, and sets its status."""
    console, tenths_noted = Console(stderr=True), 0

    def advance(cost: float, status: str) -> None:
        nonlocal tenths_noted
        (task,) = progress.tasks
        progress.update(task.id, advance=cost, description=status)
        share = 1.0 if task.percentage > 99.999 else min(task.percentage / 100, 0.99)
        left = time_left(share, task.elapsed or 0)
        progress.update(task.id, left=left)
        tenths = round(100 * share) // 10
        if not console.is_terminal and tenths > tenths_noted:
            tenths_noted = tenths
            note(f"{status}, {share:.0%} of this call's work, {left}")

    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=20),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[left]}"),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        refresh_per_second=2,
        redirect_stdout=False,
    ) as progress:
        progress.add_task(status, total=total_cost, left=time_left(0, 0))
        yield advance
