"""A suite's file is often a script that ends by running it. A worker that imports the file stops there."""

from contextvars import ContextVar

loading: ContextVar[bool] = ContextVar("loading", default=False)


class RunWhileLoading(BaseException):
    """Not an Exception, which the script might catch."""


def stop_if_loading() -> None:
    if loading.get():
        raise RunWhileLoading
