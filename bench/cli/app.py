"""The `bench` command."""

import gc
import io
import sys

import typer

from bench.cli import (
    check,
    compare,
    device,
    export,
    history,
    init,
    nightly,
    profile,
    report,
    run,
    sanitize,
    schema,
    tune,
)
from bench.errors import BenchError

app = typer.Typer(
    help="Verify, time and explain CUDA kernels.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (run, tune, check, report, export, compare, nightly, history, device, profile, sanitize, init, schema):
    app.command()(getattr(module, module.__name__.rpartition(".")[2]))


def main() -> None:
    # Records and points are many small objects with no cycles. By default, a tenth of the time goes on scanning them.
    gc.set_threshold(100_000)
    # While a thread imports pandas, each system call of another would wait this long for its turn. The default is 5 ms.
    sys.setswitchinterval(2e-4)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        app(prog_name="bench")
    except BenchError as error:
        _stop(str(error))
    except OSError as error:
        _stop(f"{error.filename or 'a file'}: {error.strerror}.")
    finally:
        gc.freeze()  # Otherwise the interpreter's exit scans all that pandas has loaded, several times.


def _stop(message: str) -> None:
    from bench.report.text import printable

    print(f"error: {printable(message)}", file=sys.stderr)
    sys.exit(2)
