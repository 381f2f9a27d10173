import cupy


def square(x: cupy.ndarray, y: cupy.ndarray) -> None:
    cupy.square(x, out=y)
