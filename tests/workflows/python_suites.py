"""What the tests of Python suites share."""

AXPY = """
    @bench.suite(sweep={"n": [100, 1000]}, params={"a": 2.5})
    def axpy(n):
        return {"x": np.random.rand(n).astype("f4"), "y": np.random.rand(n).astype("f4"), "out": np.empty(n, "f4")}

    @axpy.reference
    def plain(a, x, y): return a * x + y
"""


def assert_as_named(device, results):
    device.assert_right(*(result for result in results if not result.kernel.startswith("wrong")))
    wrong = [(result.kernel, result.status) for result in results if result.kernel.startswith("wrong")]
    assert wrong == [(name, "wrong_result") for name, _ in wrong]
    return {result.kernel: result for result in results}
