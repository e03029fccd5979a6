"""Worker processes that end with their parent."""

import contextlib
import os
import signal
import threading
from multiprocessing.connection import Connection


def follow_parent(lifeline: Connection) -> None:
    """Nothing is ever sent on the lifeline: it closes when the parent ends, however it ends."""
    # Ctrl-C reaches the whole process group, and the parent decides what it means.
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
