"""Asynchronous copies on CuPy's current stream, which is the one being timed."""

from typing import Any


def upload(host: Any, card: Any) -> None:
    card.data.copy_from_host_async(host.ctypes.data, host.nbytes)


def download(host: Any, card: Any) -> None:
    card.data.copy_to_host_async(host.ctypes.data, host.nbytes)
