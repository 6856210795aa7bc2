"""Ends a node that spins in native code with the GIL held, as Fast DDS can in a read.

The limit is in CPU time, so a suspend, a debugger or a starved process uses none of it. A thread
renews it whenever Python can run at all, so slow work uses none of it either.
"""

import faulthandler
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

HUNG = 20.0  # seconds of CPU time
RENEWAL = 0.5  # seconds

_renewing = threading.Lock()


def _renew() -> None:
    while True:
        with _renewing:
            signal.setitimer(signal.ITIMER_VIRTUAL, HUNG)
        time.sleep(RENEWAL)


def start() -> None:
    """faulthandler needs no GIL to print the stacks. It then lets the signal end the process."""
    faulthandler.register(signal.SIGVTALRM, chain=True)
    threading.Thread(target=_renew, name="hang guard", daemon=True).start()


@contextmanager
def paused() -> Iterator[None]:
    """For loading a network, which may hold the GIL for minutes."""
    with _renewing:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        yield
