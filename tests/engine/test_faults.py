def test_each_fault_gets_its_status(device, root):
    results = device.run(root / "tests/cases/faults.yaml")
    device.assert_right(results.pop("good"), results.pop("good_again"))
    expected = {
        "no_guard": ("out_of_bounds", "y[1023]"),
        "skips_last": ("wrong_result", "y[1022]"),
        "one_nan": ("wrong_result", "y[7] is nan"),
        "spoils_input": ("wrong_result", "x was changed"),
        "wrong_type": ("compile_error", "x is float32", "double*"),
        "too_few_args": ("compile_error", "3 values"),
        "syntax_error": ("compile_error", "syntax_error.cu, line 2"),
        "block_too_big": ("skipped", "2048", "1024"),
        "traps": ("crashed", "trap"),
        "null_pointer": ("crashed",),
        "hangs": ("timeout", "3 s"),
    }
    assert results.keys() == expected.keys()
    for kernel, outcome in expected.items():
        device.assert_fails(results[kernel], *outcome)


def test_a_whole_program_runs_as_it_is(device, root):
    results = device.results(root / "tests/cases/whole_program.yaml")
    device.assert_right(*results)
    assert [(result.bytes, result.launches[0].resources.compiler) for result in results] == [(24_000, "nvcc")] * 3


def test_a_write_before_an_array_is_named(device):
    results = device.run(
        """
        arrays: {x: {shape: 100, dtype: int16}}
        kernels:
          k: {source: k.cu, args: [x], block: 1, grid: 1}
        """,
        cu="__global__ void k(short* x) { x[-2] = 0; }",
    )
    device.assert_fails(results["k"], "out_of_bounds", "before the start", "x[-2]")


def test_launch_limits_skip_with_their_numbers(device):
    results = device.run(
        """
        arrays: {x: {shape: 1, dtype: float}}
        kernels:
          shared: {source: k.cu, entry: k, args: [x], block: 32, grid: 1, shared: 300000}
          tall: {source: k.cu, entry: k, args: [x], block: 32, grid: [1, 70000]}
          bounded: {source: k.cu, args: [x], block: 256, grid: 1}
          roomy: {source: k.cu, entry: k, args: [x], block: auto, grid: resident_blocks, shared: 60000}
        """,
        cu="""
        __global__ void k(float* x) {}
        __global__ void __launch_bounds__(128) bounded(float* x) {}
        """,
    )
    device.assert_fails(results["shared"], "skipped", "300000")
    device.assert_fails(results["tall"], "skipped", "70000", "65535")
    device.assert_fails(results["bounded"], "skipped", "256", "128")
    roomy, gpu = results["roomy"], device.supervisor.conditions.gpu
    assert (roomy.status, roomy.verified) == (device.passing, False)
    assert roomy.launches[0].blocks == roomy.launches[0].blocks_per_sm * gpu.sms
