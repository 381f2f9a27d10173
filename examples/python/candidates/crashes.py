"""Wrong on purpose: it reads far outside its input."""

import problem
import torch


class ModelNew(problem.Model):
    def forward(self, x):
        return x[torch.full((len(x),), 10**9, device=x.device)]
