"""`@bench.suite`, and running one in the process that has defined it. Importing this loads nothing heavy."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from bench.errors import BenchError
from bench.loading import stop_if_loading
from bench.suites.python.definition import Definition

if TYPE_CHECKING:
    from collections.abc import Sequence

    import pandas as pd

    from bench.runner.options import Options


class Suite(Definition):
    """A set-up function with its reference and kernels."""

    _last: Path | None = None

    def run(
        self,
        *,
        settings: str | Sequence[str] = (),
        device: int | str | None = None,
        out: str | Path | None = None,
        energy: bool = False,
    ) -> pd.DataFrame:
        """Verify and time every point in this process, save the run, and return its table.

        A kernel that crashes ends this process's use of the GPU, and one that hangs is not stopped. `bench run FILE`
        and `bench.run(FILE)` go on after both. The options are theirs; the device is by default the current one.
        """
        stop_if_loading()
        from bench.runner.options import Options

        return self._run_here(device, Options.given(settings, out, None, energy=energy))

    def tune(
        self,
        budget: str | int | None = None,
        *,
        seed: int = 0,
        objective: str | None = None,
        settings: str | Sequence[str] = (),
        device: int | str | None = None,
        out: str | Path | None = None,
        energy: bool = False,
    ) -> pd.DataFrame:
        """As `run`, but search the sweep. The other options are those of `bench.tune`, and `best` marks the winners."""
        stop_if_loading()
        from bench.runner.options import Options
        from bench.runner.searching import Searching

        searching = Searching.of(budget, seed, objective)
        return self._run_here(device, Options.given(settings, out, None, energy=energy, searching=searching))

    def _run_here(self, device: int | str | None, options: Options) -> pd.DataFrame:
        from bench.devices.choice import choose_targets, current_gpu
        from bench.report.inline import shown_inline
        from bench.runner.in_process import executor_here
        from bench.runner.runner import Runner
        from bench.suites.python.description import describe
        from bench.suites.python.load import described_suite
        from bench.workflows.from_python import news_lines
        from bench.workflows.results import analyse
        from bench.workflows.run import check_files, run_space, space_on

        if device == "all":
            raise BenchError("One process runs on one GPU. For all of them, use bench.run(FILE, device='all').")
        check_files(1, options)
        suite = described_suite(describe(self, None, str(self.set_up.name)), options.settings)
        with executor_here(*choose_targets(current_gpu() if device is None else device)) as executor:
            space = space_on(executor, suite, searched=bool(options.searching))
            with Runner(executor) as runner:
                self._last = run_space(runner, space, options, news_lines()).absolute()
        return shown_inline(analyse(self._last), self._last)

    def report(self, out: str | Path | None = None) -> Path:
        """Write the report of the last `run` or `tune`, or of a new run, and return its page."""
        stop_if_loading()
        from bench.workflows.results import analyse, report

        return report([analyse(self._last or self.run().attrs["path"])], Path(out) if out else None)
