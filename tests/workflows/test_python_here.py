"""Python suites that run in the process which defines them, as in a script or a notebook."""

import subprocess
import sys
import textwrap

import pytest

CELL = """
import bench, numpy as np
@bench.suite(sweep={"n": [64, 128]})
def product(n): return {"a": np.random.rand(n, n).astype("f4")}
@product.reference("<b>plain")
def plain(a): return a @ a
@product.kernel
def mine(a): return a @ a.T
"""


@pytest.fixture
def notebook(tmp_path, root):
    """Runs cells that belong to no file."""

    def notebook(*cells):
        script = "".join(f"exec({textwrap.dedent(cell)!r}, cell_globals)\n" for cell in cells)
        script = f"import sys; sys.path.insert(0, {str(root)!r}); cell_globals = {{}}\n{script}"
        done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    return notebook


def test_a_cell_is_run_again_and_its_table_shows_with_a_roofline(notebook):
    notebook(
        CELL,
        """
        state = np.random.get_state()[1].copy()
        assert product.run(device="auto").verified.tolist() == [True, False] * 2
        assert (np.random.get_state()[1] == state).all()
        """,
        "@product.kernel\ndef mine(a): return (a.T @ a.T).T",
        """
        table = product.run(device="auto", settings="n=96")
        assert (table.verified.tolist(), table.flops.tolist()) == ([True] * 2, [2 * 96**3] * 2)
        page = table._repr_html_()
        assert ("<table" in page, "data:image/png" in page, "<b>plain" in page) == (True, True, False)
        assert "data:image" not in table[table.n > 1]._repr_html_()
        assert bench.load(table.attrs["path"]).kernel.tolist() == ["<b>plain", "mine"]
        assert product.report().is_file()
        """,
    )


@pytest.mark.torch
def test_a_model_of_the_users_own_is_left_as_it_was(notebook):
    notebook("""
        import bench, torch
        device = "cuda" if torch.cuda.is_available() else "cpu"
        model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.BatchNorm1d(8)).to(device)
        before = {name: each.clone() for name, each in model.state_dict().items()}
        s = bench.suite(lambda: {"model": model, "x": torch.randn(4, 8, device=device)})
        s.reference("plain")(lambda model, x: model(x))
        s.kernel("wrong")(lambda model, x: model(x) + 1)
        assert s.run(device="auto").verified.tolist() == [True, False]
        assert all(torch.equal(each, before[name]) for name, each in model.state_dict().items())
        """)


@pytest.mark.gpu
def test_a_crash_costs_the_process_its_gpu_and_says_so(notebook):
    notebook(
        CELL,
        """
        import cupy, pytest
        @product.kernel
        def mine(a): cupy.RawKernel('extern "C" __global__ void k() { __trap(); }', "k")((1,), (1,), ())
        table = product.run()
        assert table.status.tolist() == ["ok", "crashed", "skipped", "skipped"], table.reason.tolist()
        assert "Restart Python" in table.reason[3]
        with pytest.raises(bench.BenchError, match="Restart Python"): product.run()
        """,
    )
