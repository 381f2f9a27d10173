def right_ok(x, y):
    y[:] = x.max()


def wrong_tail(x, y):
    y[:] = x[:99840].max()


def wrong_init0(x, y):
    y[:] = max(0, x.max())


def wrong_absmax(x, y):
    y[:] = abs(x).max()
