def right_ok(x, y):
    y[:] = (x * x).sum()


def wrong_tail1(x, y):
    y[:] = (x[:-1] ** 2).sum()


def wrong_halftwice(x, y):
    y[:] = 2 * (x[: x.size // 2] ** 2).sum()
