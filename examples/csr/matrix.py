from typing import Any

import numpy as np


def pattern(rng: np.random.Generator, rows: int, nonzeros: int) -> dict[str, Any]:
    """Rows of uneven lengths, some of them empty."""
    cuts = np.sort(rng.integers(0, nonzeros + 1, rows - 1))
    return {"starts": np.concatenate([[0], cuts, [nonzeros]]), "columns": rng.integers(0, rows, nonzeros)}


def product(rows: int, starts: Any, columns: Any, values: Any, x: Any) -> Any:
    return np.bincount(np.repeat(np.arange(rows), np.diff(starts)), values * x[columns], rows)
