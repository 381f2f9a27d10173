"""A compiled kernel's twin that notes where and when each of its blocks runs. The source is never touched."""

import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

from bench.compiler import toolkit
from bench.compiler.binary import Binary
from bench.compiler.cache import cached, digest
from bench.compiler.resources import kernel_text
from bench.hardware.occupancy import cdiv
from bench.model.status import PointError

# Beyond this a grid has dozens of waves, and no tail worth a picture.
MAX_BLOCKS = 2**15
SYMBOL = "bench_trace"
# 64-bit words for each block: its start, its end and its SM.
WORDS = 3
REGISTER_STEP = 8

# Each stamp works out its own address, so that no register is held across the kernel's body.
_STAMP = """{{
    .reg .pred %bench_p; .reg .b32 %bench_r<3>; .reg .b64 %bench_d<2>;
    {elect}
    mov.u32 %bench_r0, %ctaid.z; mov.u32 %bench_r1, %nctaid.y; mov.u32 %bench_r2, %ctaid.y;
    mad.lo.u32 %bench_r0, %bench_r0, %bench_r1, %bench_r2;
    mov.u32 %bench_r1, %nctaid.x; mov.u32 %bench_r2, %ctaid.x;
    mad.lo.u32 %bench_r0, %bench_r0, %bench_r1, %bench_r2;
    mov.u64 %bench_d0, {symbol}; mad.wide.u32 %bench_d0, %bench_r0, {stride}, %bench_d0;
    @%bench_p mov.u64 %bench_d1, %globaltimer;
    {record}
    }}
    """
_START = _STAMP.format(
    symbol=SYMBOL,
    stride=8 * WORDS,
    elect="mov.u32 %bench_r0, %tid.x; mov.u32 %bench_r1, %tid.y; mov.u32 %bench_r2, %tid.z;"
    " or.b32 %bench_r0, %bench_r0, %bench_r1; or.b32 %bench_r0, %bench_r0, %bench_r2;"
    " setp.eq.u32 %bench_p, %bench_r0, 0;",
    record="@%bench_p st.global.u64 [%bench_d0], %bench_d1;"
    " mov.u32 %bench_r0, %smid; @%bench_p st.global.u32 [%bench_d0+16], %bench_r0;",
)
# A block ends when its last warp does. One lane speaks for each warp, and does not wait for an answer.
_END = _STAMP.format(
    symbol=SYMBOL,
    stride=8 * WORDS,
    elect="activemask.b32 %bench_r0; mov.u32 %bench_r1, %lanemask_lt; and.b32 %bench_r0, %bench_r0, %bench_r1;"
    " setp.eq.u32 %bench_p, %bench_r0, 0;",
    record="@%bench_p red.global.max.u64 [%bench_d0+8], %bench_d1;",
)


def stamped(ptx: str, symbol: str) -> str:
    header, body = kernel_text(symbol, ptx)
    # Every way out leads to one closing stamp.
    inside = re.sub(r"(?<![\w$.])(?:ret|exit)(?:\.uni)?;", "bra $bench_end;", body.strip()[1:-1])
    storage = f".visible .global .align 8 .b64 {SYMBOL}[{WORDS * MAX_BLOCKS}];\n"
    traced = ptx.replace(header + body, f"{header}{{\n{_START}{inside}\n$bench_end:\n{_END}ret;\n}}\n")
    return re.sub(r"\.address_size 64\n", lambda match: match[0] + storage, traced, count=1)


def traced(binary: Binary) -> Binary:
    """Held to the original's register allocation, and so to its occupancy."""
    assert binary.signature.symbol and binary.resources
    # A system's nvcc may write newer PTX than the wheels' assembler reads.
    nvcc = toolkit.program("nvcc") if binary.resources.compiler == "nvcc" else None
    if not (ptxas := (nvcc and shutil.which("ptxas", path=Path(nvcc).parent)) or toolkit.program("ptxas")):
        raise PointError("skipped", f"ptxas was not found. {toolkit.INSTALL}")
    ptx = stamped(binary.ptx.read_text(), binary.signature.symbol)
    target = re.findall(r"\.target (sm_\w+)", ptx)[0]
    registers = min(max(cdiv(binary.resources.registers, REGISTER_STEP) * REGISTER_STEP, 32), 255)

    def build(folder: Path) -> None:
        (folder / "kernel.ptx").write_text(ptx)
        command = [ptxas, f"-arch={target}", f"-maxrregcount={registers}", "kernel.ptx", "-o", "kernel.cubin"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise PointError("compile_error", done.stderr.strip().partition("\n")[0])

    folder = cached("traced", digest(ptx, registers, toolkit.version_of(ptxas)), build)
    return replace(binary, image=folder / "kernel.cubin", ptx=folder / "kernel.ptx")
