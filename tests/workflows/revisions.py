"""The suites that the tests of `bench compare --against` commit."""

from tests.scripted import twice

PROBLEM = "arrays: {x: {shape: n, dtype: float}, y: {shape: n, dtype: float}}\nexpect: {y: 2 * x}\nparams: {n: 32}\n"
LAUNCH = "entry: twice, args: [n, x, y], block: 64, grid: 1"
SUITE = PROBLEM + f"kernels:\n  k: {{source: k.cu, {LAUNCH}}}\n"
CALL = PROBLEM + 'kernels: {k: {call: "k.py:k"}}\n'
WITH_HEADER = '#include "factor.h"\n' + twice(400, factor="FACTOR")
RIGHT, WRONG = "#define FACTOR 2\n", "#define FACTOR 3\n"
FAILS_CHECK = "the base fails today's check"


def verdict(table):
    return table.verdict["k"], table.reason.fillna("")["k"]
