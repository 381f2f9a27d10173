"""Python suites whose inputs are PyTorch's: modules, draws, backward passes, optimisers and counts."""

import pytest

from tests.workflows.python_suites import AXPY, assert_as_named


@pytest.mark.torch
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_modules_views_and_lists(device, run, dtype):
    results = run(f"""
    import torch
    F = torch.nn.functional
    @bench.suite(params={{"dtype": torch.{dtype}}})
    def s(dtype):
        whole = torch.randn(33, 129, device=DEVICE, dtype=dtype)
        layer = torch.nn.Sequential(torch.nn.Linear(64, 48), torch.nn.BatchNorm1d(48)).to(DEVICE, dtype)
        parts = [whole[:, 1:65], whole[:, 65:]]
        return {{"layer": layer.requires_grad_(False), "parts": parts, "w": whole[0, :48].clone()}}
    @s.reference
    def eager(layer, parts, w): return layer(parts[0] * parts[1]) * w
    def mine(layer, x, w):
        return F.batch_norm(F.linear(x, layer[0].weight, layer[0].bias), None, None, training=True) * w
    @s.kernel
    def functional(layer, parts, w):
        assert (parts[0].stride(), parts[1].data_ptr() - parts[0].data_ptr()) == ((129, 1), 64 * w.element_size())
        return mine(layer, parts[0] * parts[1], w)
    first = []
    @s.kernel
    def wrong_keeps_weights(layer, parts, w):
        first.append(first[0] if first else __import__("copy").deepcopy(layer))
        return mine(first[0], parts[0] * parts[1], w)
    @s.kernel
    def wrong_drops_a_column(layer, parts, w): return mine(layer, F.pad((parts[0] * parts[1])[:, :-1], (0, 1)), w)
    """)
    named = assert_as_named(device, results)
    assert (named["eager"].flops, named["eager"].unit) == (2 * 33 * 64 * 48, {"float32": "fp32"}.get(dtype, "bf16"))


@pytest.mark.torch
def test_plain_draws_are_rearranged_to_expose_faults(device, run):
    """On normal values, all of these are within bf16's rounding."""
    results = run("""
    import torch
    @bench.suite
    def s():
        x = torch.randn(4, 8192, device=DEVICE, dtype=torch.bfloat16)
        return {"x": x, "w": (torch.rand_like(x[0]) * 2).contiguous()}
    @s.reference
    def eager(x, w): return torch.nn.functional.rms_norm(x, w.shape, w)
    def normed(x, w, part): return (x * (part.float().square().mean(-1, True) + 1e-6).rsqrt() * w).to(x.dtype)
    @s.kernel
    def mine(x, w): return normed(x, w, x)
    @s.kernel
    def wrong_half(x, w): return normed(x, w, x[:, :4096])
    @s.kernel
    def wrong_tail(x, w): return normed(x, w, x[:, :-1])
    """)
    assert "more than a plain draw" in assert_as_named(device, results)["wrong_tail"].reason


@pytest.mark.torch
@pytest.mark.parametrize(
    ("made", "mine"),
    [
        ('{"x": x, "y": x.clone()}', "2 * x"),
        ('{"x": x, "y": -x}', "0 * x"),
        ('{"x": x.sort()[0], "y": torch.zeros_like(x)}', "x.cummax(0)[0]"),
        ('{"x": x.fill_(3), "y": torch.rand_like(x)}', "3 + y"),
    ],
)
def test_draws_that_are_tied_or_changed_stay_as_they_are(device, run, made, mine):
    results = run(f"""
    import torch
    @bench.suite
    def s():
        x = torch.randn(99, device=DEVICE)
        return {made}
    @s.reference
    def plain(x, y): return x + y
    @s.kernel
    def mine(x, y): return {mine}
    """)
    device.assert_right(*results)


@pytest.mark.torch
def test_a_backward_pass_alone(device, run):
    results = run("""
    import torch
    @bench.suite
    def s():
        x, w = (torch.randn(65, 65, device=DEVICE, requires_grad=True) for _ in range(2))
        return {"x": x, "w": w, "y": (x @ w / 8).tanh(), "dy": torch.randn_like(x)}
    @s.reference
    def autograd(x, y, dy):
        y.backward(dy, retain_graph=True)
        return x.grad
    @s.kernel
    @torch.no_grad()
    def by_hand(w, y, dy): return dy * (1 - y * y) @ w.T / 8
    @s.kernel
    @torch.no_grad()
    def wrong_not_transposed(w, y, dy): return dy * (1 - y * y) @ w / 8
    """)
    assert_as_named(device, results)


@pytest.mark.torch
def test_an_optimisers_step_starts_from_the_same_weights_each_time(device, run):
    results = run("""
    import torch
    @bench.suite(sweep={"cache": ["cold", "warm"]})
    def s():
        layer = torch.nn.Linear(64, 64, device=DEVICE).requires_grad_(False)
        return {"layer": layer, "steps": [torch.randn_like(each) for each in layer.parameters()]}
    @s.reference
    def loop(layer, steps):
        for each, step in zip(layer.parameters(), steps): each.add_(step, alpha=-0.1)
    @s.kernel
    def foreach(layer, steps): torch._foreach_add_(list(layer.parameters()), steps, alpha=-0.1)
    @s.kernel
    def wrong_forgets_the_bias(layer, steps): layer.weight.add_(steps[0], alpha=-0.1)
    """)
    assert_as_named(device, results)


@pytest.mark.torch
def test_a_kernel_may_be_nearer_the_truth_than_its_reference(device, run):
    results = run("""
    import torch
    @bench.suite
    def s():
        z = torch.randn(9, device=DEVICE, dtype=torch.cfloat)
        return {"x": torch.rand(50, 600, device=DEVICE, dtype=torch.float16), "z": z}
    @s.reference
    def one_at_a_time(x, z): return sum(x.unbind(1)), z * z
    @s.kernel
    def in_fp32(x, z): return x.sum(1), z.square()
    @s.kernel
    def wrong_drops_a_tenth(x, z): return x[:, 60:].sum(1), z * z
    @s.kernel
    def wrong_shape(x, z): return x.sum(1), torch.view_as_real(z * z).reshape(2, 9)
    @s.kernel
    def wrong_conjugate(x, z): return x.sum(1), (z * z).conj()
    """)
    assert_as_named(device, results)


@pytest.mark.torch
@pytest.mark.parametrize(
    ("body", "flops", "unit"),
    [
        ("F.scaled_dot_product_attention(x, x, x, is_causal=True)", 2 * 3 * 2 * 64 * 65 * 32, "bf16"),
        ("(x * 2).softmax(-1)", 6 * 2 * 3 * 64 * 32, "fp32"),
        ("x.mT.contiguous()", None, "bf16"),
        ("torch.fft.rfft(x.float()).abs()[..., :16].repeat(1, 1, 1, 2).bfloat16()", None, "bf16"),
    ],
)
def test_counted_flops(device, run, body, flops, unit):
    (result,) = run(f"""
    import torch, torch.nn.functional as F
    @bench.suite
    def s(): return {{"x": torch.randn(2, 3, 64, 32, device=DEVICE, dtype=torch.bfloat16)}}
    @s.reference
    def r(x): return {body}
    """)
    assert (result.flops, result.unit, result.bytes) == (flops, unit, 2 * 2 * 2 * 3 * 64 * 32)


@pytest.mark.torch
@pytest.mark.parametrize("device", ["emulator"], indirect=True)
def test_a_dry_run_says_when_the_inputs_need_a_gpu(run):
    source = AXPY.replace('np.empty(n, "f4")', '__import__("torch").empty(n, device="cuda")')
    assert {(r.status, r.verified, r.reason) for r in run(source)} == {
        ("untimed", False, "not emulated: 'axpy' makes its inputs on a GPU")
    }


@pytest.mark.torch
@pytest.mark.parametrize("judge", ["MATH", "FLASH_ATTENTION"])
def test_the_tolerance_of_attentions_backward_pass(device, run, judge):
    """Its first rows cancel, which only the tensors that the forward pass has saved can show."""
    results = run(f"""
    import torch
    from torch.nn.attention import SDPBackend, sdpa_kernel
    def attend(qkv, backend, **options):
        with sdpa_kernel(getattr(SDPBackend, backend)):
            return torch.nn.functional.scaled_dot_product_attention(*qkv, is_causal=True, **options)
    @bench.suite
    def s():
        qkv = [torch.randn(1, 7, 64, 128, device=DEVICE, dtype=torch.bfloat16, requires_grad=True) for _ in range(3)]
        ys = [attend(qkv, each) for each in ("{judge}", "FLASH_ATTENTION", "MATH")] + [attend(qkv, "MATH", scale=0.097)]
        return dict(zip("abcd", ys), qkv=qkv, dy=torch.randn_like(ys[0]))
    def grad(y, qkv, dy): return torch.autograd.grad(y, qkv, dy, retain_graph=True)
    s.reference("judge")(lambda a, qkv, dy: grad(a, qkv, dy))
    s.kernel("flash")(lambda b, qkv, dy: grad(b, qkv, dy))
    s.kernel("math")(lambda c, qkv, dy: grad(c, qkv, dy))
    s.kernel("wrong_scale")(lambda d, qkv, dy: grad(d, qkv, dy))
    """)
    assert_as_named(device, results)
