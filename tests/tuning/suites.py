"""Suites to search. Their kernels tell a scripted card how long they took, which is no measurement of anything."""

from tests.scripted import ScriptedCard

PROBLEM = """
params: {n: 32}
arrays: {x: {shape: n, dtype: float}, y: {shape: n, dtype: float}}
expect: {y: 2 * x}
"""
SMALL = "{a: [1, 2, 3, 4], b: [1, 2, 3, 4], c: 1}"
LARGE = "{a: {from: 1, to: 20}, b: {from: 1, to: 20}, c: {from: 1, to: 20}}"
# Least at a=3, b=2, c=1; and in the second, at a=13, b=7, c=4.
BOWL = "500 * (1 + 0.05 * (a - 3) ** 2 + 0.08 * (b - 2) ** 2)"
WIDE_BOWL = "500 * (1 + 0.03 * abs(a - 13) + 0.02 * abs(b - 7) + 0.015 * abs(c - 4))"


class Card(ScriptedCard):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.stream, self.tasks = self.timer, []

    def run(self, task, then=None):
        self.tasks.append(task)
        return super().run(task)


def files(sweep=SMALL, us=BOWL, then="pass", more="", name="k.py"):
    """`then` follows the kernel's work. A process loads a file once, so an edit needs a new `name`."""
    return {
        "s.yaml": f'{PROBLEM}kernels: {{k: {{call: "{name}:k"}}}}\nsweep: {sweep}\n{more}',
        name: f"def k(n, a, b, c, x, y, stream):\n    stream.now_us += (us := {us})\n    y[:] = 2 * x\n    {then}\n",
    }


def winners(run):
    return [tuple(result.params[axis] for axis in "abc") for result in run.results if result.key in run.winners]
