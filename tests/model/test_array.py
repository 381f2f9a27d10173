import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bench.engine.memory import Buffer
from bench.model.array import Array
from bench.model.dtypes import BY_NAME
from bench.model.text import Text


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 3)), min_size=3, max_size=3), st.permutations(range(3)))
def test_strides_and_an_offset_describe_any_view(cuts, order):
    whole = np.arange(4 * 5 * 6, dtype=np.float32)
    view = whole.reshape(4, 5, 6)[tuple(slice(start, None, step) for start, step in cuts)].transpose(order)
    strides = tuple(stride // 4 for stride in view.strides)
    array = Array(Text("x"), view.shape, BY_NAME["float32"], strides=strides, offset=int(view.min()))
    assert (array.nbytes, array.span_bytes) == (view.nbytes, 4 * (view.max() + 1))
    assert np.array_equal(Buffer(array, whole.view(np.uint8), 0, 0).values(), view)


def test_elements_narrower_than_a_byte_are_packed():
    int4 = BY_NAME["int4"]
    assert (Array(Text("x"), (3, 5), int4).nbytes, int4.integers) == (8, range(-8, 8))
