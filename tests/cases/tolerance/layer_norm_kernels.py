import numpy as np


def right_ok(x, g, b, y):
    x = x.astype("f")
    g = g.astype("f")
    b = b.astype("f")
    m = x.mean(1, keepdims=True)
    y[:] = (x - m) / np.sqrt(x.var(1, keepdims=True) + 1e-5) * g + b


def right_onepass(x, g, b, y):
    x = x.astype("f")
    g = g.astype("f")
    b = b.astype("f")
    m = x.mean(1, keepdims=True)
    y[:] = (x - m) / np.sqrt((x * x).mean(1, keepdims=True) - m * m + 1e-5) * g + b


def wrong_nomean(x, g, b, y):
    x = x.astype("f")
    g = g.astype("f")
    b = b.astype("f")
    y[:] = x / np.sqrt((x * x).mean(1, keepdims=True) + 1e-5) * g + b


def wrong_nobias(x, g, b, y):
    x = x.astype("f")
    g = g.astype("f")
    b = b.astype("f")
    m = x.mean(1, keepdims=True)
    y[:] = (x - m) / np.sqrt(x.var(1, keepdims=True) + 1e-5) * g


def wrong_halfstats(x, g, b, y):
    x = x.astype("f")
    g = g.astype("f")
    b = b.astype("f")
    m = x.mean(1, keepdims=True)
    h = x[:, :2048]
    y[:] = (x - m) / np.sqrt(h.var(1, keepdims=True) + 1e-5) * g + b
