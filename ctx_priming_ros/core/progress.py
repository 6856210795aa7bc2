"""Progress: a bar on a terminal, and in a log a line now and then."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

LINE_INTERVAL = 10.0  # seconds


class _Lines(tqdm):
    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        if msg is None:  # any other message only erases the bar
            sys.stderr.write(f"{self}\n")
        return False


def progress_bar(
    items: Iterable[Any] | None, title: str, total: int | None = None, shown: bool = True
) -> tqdm:
    """Iterate over it, or with no `items` call its `update` for each step."""
    if not shown or sys.stderr.isatty():
        return tqdm(items, title, total, leave=False, disable=not shown)
    form = "{desc}: {n_fmt} of {total_fmt}, after {elapsed}"
    return _Lines(items, title, total, leave=False, bar_format=form, mininterval=LINE_INTERVAL, miniters=1)
