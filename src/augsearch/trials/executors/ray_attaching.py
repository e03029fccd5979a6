"""Attach to a Ray cluster that already runs. augsearch never starts one."""

import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from augsearch.errors import InputError

_CONNECT_SECONDS = 10


@contextmanager
def attached(address: str) -> Iterator[None]:
    """A connection that the caller's program already has is used, and left open."""
    try:
        import ray
    except ImportError:
        raise InputError("--cluster needs Ray. Install it with: pip install 'augsearch[ray]'") from None
    if ray.is_initialized():
        yield
        return
    if address != "auto":
        _check_listening(address)
    try:
        ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
    except ray.exceptions.AuthenticationError:
        raise InputError(
            f"The cluster at {address} wants a token. Set RAY_AUTH_MODE=token, and RAY_AUTH_TOKEN or "
            "RAY_AUTH_TOKEN_PATH, as on its head node."
        ) from None
    except (ConnectionError, RuntimeError, ValueError) as error:
        raise InputError(
            f"Cannot attach to the Ray cluster at {address}: {error} Run the command on one of its nodes, with "
            "the same versions of Ray and Python."
        ) from None
    try:
        yield
    finally:
        ray.shutdown()


def _check_listening(address: str) -> None:
    """Ray itself would retry for minutes, and reads `local` or an empty address as "start a cluster"."""
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or not 0 < int(port) < 2**16:
        raise InputError(
            f"--cluster takes the head node's HOST:PORT, such as head:6379, or auto; got {address!r}. "
            "Ray Client's ray:// is not supported: run the command on a node of the cluster."
        )
    try:
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"No Ray cluster answers at {address} ({error}). Start one with `ray start --head`, and give the "
            "address that it prints."
        ) from None
