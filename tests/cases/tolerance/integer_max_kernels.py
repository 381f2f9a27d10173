def right_ok(x, y):
    y[:] = x.max()


def wrong_first1024(x, y):
    y[:] = x[:1024].max()
