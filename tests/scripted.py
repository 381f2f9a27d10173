"""A GPU for tests of timing logic. Kernels run on the emulator, and a script says how long they took.

Its times are inputs to tests, and no measurement of anything.
"""

import random
import re
from contextlib import nullcontext
from dataclasses import replace

from bench.compiler.sources import Sources
from bench.devices.choice import Target
from bench.devices.emulator.build import with_host_library
from bench.devices.emulator.device import Emulator
from bench.devices.interface import Batch, Load
from bench.engine.engine import Engine
from bench.hardware.cards import named_gpu
from bench.runner.worker.describing import answer

H100 = named_gpu("H100")
EVENTS_US, EMPTY_US, L2_WRITE_BACK_US = 2.5, 1.0, 16
IDLE_WATTS = 100


class ScriptedTimer:
    """A GPU on which time passes only by what kernels say that they take."""

    def __init__(self):
        self.now_us = 0.0
        self.capturable = True
        self.other_stream = False
        self.host_delay_us = 0
        self.miss_us = 0
        self.cached = set()
        self.inputs = set()
        self.marks = {}
        self.dirty_us = self.touch_us = self.extra_microjoules = 0

    def launched(self, us, x, y):
        self.now_us += us + (0 if x.ctypes.data in self.cached else self.miss_us)
        self.cached.add(x.ctypes.data)
        self.inputs.add(y.tobytes())

    def capture(self, work):
        return work if self.capturable else None

    def run(self, work, *, before, warmups, samples, gate_us):
        times, late = [], gate_us < self.host_delay_us
        for _ in range(warmups + samples):
            if before:
                before()
            started = self.now_us
            work()
            times.append(self.now_us - started + EVENTS_US + (self.host_delay_us if late else 0))
        return Batch(times[warmups:], 5, late, H100.sm_clock_mhz)

    def load(self, work, window_s):
        started, spent = self.now_us, self.extra_microjoules
        work()
        period_us = self.now_us - started
        return Load(IDLE_WATTS + (self.extra_microjoules - spent) / period_us, period_us)

    def leaves_stream(self, work):
        return self.other_stream

    def empty(self):
        self.now_us += EMPTY_US

    def touch(self, data):
        self.now_us += self.touch_us
        self.cached.add(data.ctypes.data)

    def evict(self, dirty=False):
        self.now_us += 50 + self.dirty_us
        self.dirty_us = L2_WRITE_BACK_US if dirty else 0
        self.cached.clear()

    def streamed(self, us, read_us, written_us):
        """A kernel that pays for the write-backs of what it pushes out of L2, and leaves its own."""
        pushed_us = self.dirty_us * min((read_us + written_us) / L2_WRITE_BACK_US, 1)
        self.now_us += us + pushed_us
        self.dirty_us += written_us - pushed_us

    def mark(self, index):
        self.now_us += EVENTS_US
        self.marks[index] = self.now_us

    def marked_us(self, count):
        return [self.marks[index + 1] - self.marks[index] for index in range(count)]

    def await_quiet(self):
        pass

    def empty_sample_us(self, in_graph):
        return EVENTS_US + EMPTY_US

    def empty_kernel_us(self):
        return EMPTY_US


def twice(us, name="twice", factor=2):
    """A kernel that takes this long on a ScriptedCard, which reads the time from its PTX."""
    return f"""
extern "C" __global__ void {name}(int n, const float* x, float* y) {{
    if (n == -{round(us * 1000)}) return;
    if (threadIdx.x < n) y[threadIdx.x] = {factor} * x[threadIdx.x];
}}
"""


class ScriptedCard(Emulator):
    """An Executor too. `slowness` multiplies every time, and `noise` is the relative deviation of a launch's."""

    target = Target()
    reads = ()

    def __init__(self, card_id="first", slowness=1.0, driver="580", noise=0.001):
        super().__init__(H100)
        self.timer, self.slowness, self.noise, self.chance = ScriptedTimer(), slowness, noise, random.Random(0)
        self.timed = []
        plain = super().conditions()
        self.conditions = replace(plain, device="cuda", card_id=card_id, versions=plain.versions | {"driver": driver})
        self._engine = Engine(self, nullcontext)

    def refresh(self):
        pass

    def restart(self):
        pass

    def describe(self, question):
        return answer(question)

    def run(self, task, then=None):
        sources = Sources()
        binaries = {v: with_host_library(binary, v, H100, sources) for v, binary in task.binaries.items()}
        outcome = self._engine.run(replace(task, binaries=binaries))
        self.timed += [task.point.kernel] if outcome.measurement else []
        return outcome

    def other_orders(self):
        yield from ()

    def kernel(self, binary):
        body = binary.ptx.read_text().partition(f".entry {binary.signature.symbol}(")[2]
        us, kernel = int(re.search(r", -(\d{4,});", body)[1]) / 1000, super().kernel(binary)
        launcher = type(kernel).launcher

        def taking_time(geometry):
            launch = launcher(kernel, geometry)

            def timed(arguments):
                self.timer.now_us += us * self.slowness * self.chance.gauss(1, self.noise)
                launch(arguments)

            return timed

        kernel.launcher = taking_time
        return kernel
