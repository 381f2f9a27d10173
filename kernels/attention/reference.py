"""Attention as it is defined, one head at a time so that the scores fit in memory."""

from typing import Any


def attention(xp: Any, q: Any, k: Any, v: Any, causal: int, scale: float) -> Any:
    batch, heads, length, _ = q.shape
    group = heads // k.shape[1]
    seen = xp.tri(length, dtype=bool) if causal else xp.ones((length, length), dtype=bool)
    out = xp.empty_like(q)
    for sequence in range(batch):
        for head in range(heads):
            scores = xp.where(seen, scale * (q[sequence, head] @ k[sequence, head // group].T), -xp.inf)
            weights = xp.exp(scores - scores.max(axis=1, keepdims=True))
            out[sequence, head] = weights @ v[sequence, head // group] / weights.sum(axis=1, keepdims=True)
    return out
