"""compute-sanitizer: its command line, and the faults in its log."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from bench.nsight import tools

MOST_REPORTS = 200
_PREFIX = "========="
_PLACE = re.compile(r" in (?:.*/)?([^/:]+):(\d+)")
_NOT_A_FAULT = re.compile(r"COMPUTE-SANITIZER|SUMMARY|Target application|errors were not printed|Program hit ")


@dataclass(frozen=True)
class Fault:
    """`places` are file and line; a race has several."""

    what: str
    places: tuple[str, ...]
    count: int


def wrapper(tool: str, log: Path) -> list[str]:
    # CuPy probes for features by letting API calls fail, which is no fault of a kernel's.
    options = ["--tool", tool, "--report-api-errors", "no", "--show-backtrace", "device"]
    return [tools.find("compute-sanitizer"), *options, "--print-limit", str(MOST_REPORTS), "--log-file", str(log)]


def parse(log: str) -> list[Fault]:
    """Reports of one thing at one place are counted together."""
    lines = (line.removeprefix(_PREFIX) for line in log.splitlines() if line.startswith(_PREFIX))
    reports = re.split(r"\n (?=\S)", "\n" + "\n".join(lines))
    counts: Counter[tuple[str, tuple[str, ...]]] = Counter()
    for report in reports:
        headline = report.strip().partition("\n")[0]
        if headline and not _NOT_A_FAULT.search(headline):
            what = re.sub(r"^(Error|Warning): | (between \w+ access )?at .*", "", headline).rstrip(".")
            places = dict.fromkeys(f"{file}, line {line}" for file, line in _PLACE.findall(report))
            counts[what, tuple(places)] += 1
    return [Fault(what, places, count) for (what, places), count in counts.items()]
