"""Asynchronous copies on CuPy's current stream, which is the one being timed. A parameter's name picks its array."""

from typing import Any


def pinned_upload(pinned: Any, card: Any) -> None:
    card.data.copy_from_host_async(pinned.ctypes.data, pinned.nbytes)


def pinned_download(pinned: Any, card: Any) -> None:
    card.data.copy_to_host_async(pinned.ctypes.data, pinned.nbytes)


def pageable_upload(pageable: Any, card: Any) -> None:
    pinned_upload(pageable, card)


def pageable_download(pageable: Any, card: Any) -> None:
    pinned_download(pageable, card)
