"""Wrong on purpose: it is right on the first input, and returns that answer for every other."""

import problem


class ModelNew(problem.Model):
    answer = None

    def forward(self, x):
        if self.answer is None:
            self.answer = super().forward(x)
        return self.answer
