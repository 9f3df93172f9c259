"""What the commands print with. Markup is off, so that a user's ``[b]`` or ``:smile:`` stays as written."""

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)


def progress_bars(*, only_live: bool = False) -> Progress:
    """Bars on standard error, which leaves standard output to the result.

    Without a terminal they appear once, at the end. ``only_live`` disables them there.
    """
    stderr = Console(stderr=True, markup=False, emoji=False, highlight=False)
    return Progress(
        TextColumn("{task.description:<22}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=stderr,
        disable=only_live and not stderr.is_interactive,
        refresh_per_second=4,
    )
