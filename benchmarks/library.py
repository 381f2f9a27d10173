"""Rewrites the tables of docs/library.md from the runs in results/. It needs no GPU.

python benchmarks/library.py
"""

import re
import statistics
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

import bench
from bench.analysis.numbers import amount

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/library.md"
CARDS = ("h100", "h200")
# Each suite with the size at which an array is 1 GiB; for rgb2gray, all four planes together.
GIB = {
    **dict.fromkeys(("vector_add", "saxpy", "square", "gelu", "rgb2gray", "copy"), 2**28),
    "transpose": 2**14,
    "reduce": 2**28,
    "histogram": 2**30,
}
Row = list[str]


@cache
def table(card: str, suite: str) -> pd.DataFrame:
    return bench.load(ROOT / "results" / card / f"{suite}.jsonl")


def fastest(card: str, suite: str, **where: Any) -> "pd.Series[Any] | None":
    rows = table(card, suite).dropna(subset="time_us")
    for column, value in where.items():
        rows = rows[rows[column] == value]
    return None if rows.empty else rows.sort_values("time_us").iloc[0]


def share(row: "pd.Series[Any] | None") -> str:
    return "skipped" if row is None else f"{row['speedup']:,.2f}"


def on_each_card(suite: str, rate: str, **where: Any) -> Row:
    rows = [fastest(card, suite, **where) for card in CARDS]
    return [cell for row in rows for cell in ("" if row is None else amount(row[rate]), share(row))]


def kernels(suite: str) -> list[str]:
    return list(table(CARDS[0], suite)["kernel"].unique())


def memory() -> Iterator[Row]:
    yield ["Suite", "Kernel", "H100, GB/s", "× library", "H200, GB/s", "× library"]
    for suite, size in GIB.items():
        rows = table(CARDS[0], suite)
        for kernel in kernels(suite):
            largest = int(rows[rows["kernel"] == kernel]["size"].max())
            for data in [{"data": name} for name in rows["data"].unique()] if "data" in rows else [{}]:
                notes = [f"`{kernel}`", *data.values(), *[f"at 2^{largest.bit_length() - 1}"] * (largest != size)]
                figures = on_each_card(suite, "gb_per_s", kernel=kernel, size=largest, **data)
                yield [f"`{suite}`", ", ".join(notes), *figures]


def square_products() -> Iterator[Row]:
    yield ["Type", "Kernel", "H100, TFLOP/s", "× cuBLAS", "H200, TFLOP/s", "× cuBLAS", "H100's clock, MHz"]
    for name, suite, where in (
        ("float32", "gemm", {}),
        *((dtype, "tensor_gemm", {"dtype": dtype}) for dtype in ("bfloat16", "float16")),
    ):
        for kernel in kernels(suite):
            point = {"kernel": kernel, "size": 4096, **where}
            row = fastest(CARDS[0], suite, **point)
            assert row is not None
            yield [name, f"`{kernel}`", *on_each_card(suite, "tflop_per_s", **point), f"{row['sm_clock_mhz']:,.0f}"]


def shapes_of(suite: str) -> list[dict[str, int]]:
    return [dict(zip("mnk", shape, strict=True)) for shape in table(CARDS[0], suite)[[*"mnk"]].drop_duplicates().values]


def skinny_products() -> Iterator[Row]:
    shapes = shapes_of("gemm_skinny")
    yield ["H100, TFLOP/s", *(f"`{kernel}`" for kernel in kernels("gemm_skinny"))]
    for shape in shapes:
        rows = (fastest(CARDS[0], "gemm_skinny", kernel=kernel, **shape) for kernel in kernels("gemm_skinny"))
        yield [" × ".join(map(str, shape.values())), *(amount(row["tflop_per_s"]) for row in rows if row is not None)]


def untuned_shapes() -> Iterator[Row]:
    """In bf16, `mma` stands in where `wgmma` cannot run."""
    yield ["× cuBLAS, at m × n × k", "H100, fp32", "H100, bf16", "H200, fp32", "H200, bf16"]
    columns = []
    for card in CARDS:
        for suite, ladder in (("gemm_shapes", ["pipelined"]), ("tensor_gemm_shapes", ["wgmma", "mma"])):
            tried = ([fastest(card, suite, kernel=kernel, **shape) for kernel in ladder] for shape in shapes_of(suite))
            columns.append([next(row for row in rows if row is not None) for rows in tried])
    for shape, *rows in zip(shapes_of("gemm_shapes"), *columns, strict=True):
        yield [
            " × ".join(map(str, shape.values())),
            *(share(row) + " (`mma`)" * (row["kernel"] == "mma") for row in rows),
        ]
    means = (statistics.geometric_mean(row["speedup"] for row in column) for column in columns)
    yield ["Geometric mean", *(f"**{mean:.2f}**" for mean in means)]


def row_wise() -> Iterator[Row]:
    lengths = list(table("h200", "softmax")["columns"].unique())
    yield ["H200, GB/s, by `columns`", *(f"{length:,}" for length in lengths)]
    for suite in ("softmax", "rms_norm"):
        for kernel in ("in_registers", "clustered", "torch"):
            rows = (fastest("h200", suite, kernel=kernel, columns=length) for length in lengths)
            yield [f"`{suite}`, `{kernel}`", *("" if row is None else amount(row["gb_per_s"]) for row in rows)]


def scan_and_fp8() -> Iterator[Row]:
    yield ["H200", "Kernel", "Rate", "× baseline"]
    for suite, rate, unit in (("scan", "gb_per_s", "GB/s"), ("fp8_gemm", "tflop_per_s", "TFLOP/s")):
        for kernel in table("h200", suite)["kernel"].unique():
            row = fastest("h200", suite, kernel=kernel)
            assert row is not None
            yield [f"`{suite}`", f"`{kernel}`", f"{amount(row[rate])} {unit}", share(row)]


def grid(suite: str, measure: str, title: str, down: str, across: str) -> Callable[[], Iterator[Row]]:
    def rows() -> Iterator[Row]:
        cells = table(CARDS[0], suite).pivot_table(measure, down, across, sort=False)
        yield [title, *(f"{value:,}" for value in cells.columns)]
        for name, values in cells.iterrows():
            yield [f"`{name}`" if down == "kernel" else f"{down} = {name}", *map(amount, values)]

    return rows


TABLES = {
    "memory": memory,
    "square": square_products,
    "skinny": skinny_products,
    "shapes": untuned_shapes,
    "rows": row_wise,
    "scan_and_fp8": scan_and_fp8,
    "divergence": grid("divergence", "time_us", "µs, by `run`", "kernel", "run"),
    "occupancy": grid("occupancy", "gb_per_s", "GB/s, by `resident`", "depth", "resident"),
    "intensity": grid("intensity", "roof_pct", "% of the roof, by `count`", "kernel", "count"),
    "launch": grid("launch", "time_us", "µs, by `count`", "kernel", "count"),
    "transfer": grid("transfer", "gb_per_s", "GB/s, by words", "kernel", "size"),
}


def refreshed(page: str) -> str:
    """Each table follows a comment that names it."""

    def written(match: re.Match[str]) -> str:
        headings, *rows = TABLES[match[1]]()
        lines = (f"| {' | '.join(row)} |\n" for row in (headings, ["---"] * len(headings), *rows))
        return f"<!-- table: {match[1]} -->\n\n{''.join(lines)}"

    return re.sub(r"<!-- table: (\w+) -->\n(?:\n(?:\|.*\n)+)?", written, page)


if __name__ == "__main__":
    PAGE.write_text(refreshed(PAGE.read_text("utf-8")), "utf-8")
