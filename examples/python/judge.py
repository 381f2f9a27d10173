"""Every file in candidates/ against problem.py, both in KernelBench's form: `bench run judge.py --watch`.

A candidate that is wrong, crashes or cannot be imported gets its status, and the others go on.
"""

import functools
import importlib
from pathlib import Path

import problem
import torch

import bench


def built(kind):
    """Every model starts from one seed, and so has the same weights. Only the inputs are drawn anew."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        return kind(*problem.get_init_inputs()).requires_grad_(False).cuda()


@functools.cache
def candidate(name):
    return built(importlib.import_module(f"candidates.{name}").ModelNew)


@bench.suite
def judge():
    inputs = [each.cuda() if torch.is_tensor(each) else each for each in problem.get_inputs()]
    return {"model": built(problem.Model), "inputs": inputs}


@judge.reference
def eager(model, inputs):
    return model(*inputs)


for file in sorted(Path(__file__).with_name("candidates").glob("*.py")):
    judge.kernel(file.stem)(lambda inputs, name=file.stem: candidate(name)(*inputs))
