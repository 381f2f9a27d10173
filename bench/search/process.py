"""A Gaussian process that predicts a point's score, with a fitted weight for each trait."""

import math

import numpy as np
from scipy import linalg, optimize, special
from threadpoolctl import ThreadpoolController

from bench.search.features import Floats, Indices

# The usual weight of a trait, the usual share of noise, and the deviation of their logs. These and the search's other
# constants were chosen on the spaces that docs/tuning.md marks as fitted.
WEIGHT = 0.12
NOISE = 0.1
WEIGHT_SPREAD = 2.0
# A model that is fitted to the points which it chose itself is too sure, so its doubt is multiplied by this.
OPTIMISM = 2.0
# A fit starts where the last one ended, so it needs few.
FIT_STEPS = 8

# The matrices are small and the other cores are busy compiling, so BLAS's threads would only wait for each other.
BLAS = ThreadpoolController()


class Process:
    """Scores are higher for better points. Each fit starts from the weights of the one before."""

    def __init__(self, traits: Indices) -> None:
        self._traits = traits
        self._usual = np.log([WEIGHT] * (traits[-1] + 1) + [NOISE])
        self._logs = self._usual

    def fit(self, points: Floats, scores: Floats) -> None:
        self._points, self._scores = points, (scores - scores.mean()) / (scores.std() or 1)
        options = {"maxfun": FIT_STEPS, "maxiter": FIT_STEPS, "ftol": 1e-4}
        bounds = optimize.Bounds(self._usual - 6, self._usual + 6)
        self._logs = optimize.minimize(self._misfit, self._logs, jac=True, bounds=bounds, options=options).x

    def forecast(self, candidates: Floats, pending: Floats) -> "Forecast":
        scale = np.exp(self._logs[self._traits] / 2)
        return Forecast(
            self._points * scale, self._scores, math.exp(self._logs[-1]), candidates * scale, pending * scale
        )

    def _misfit(self, logs: Floats) -> tuple[float, Floats]:
        """The negative log posterior of the weights and the noise, and its gradient."""
        points, count, noise = self._points * np.exp(logs[self._traits] / 2), len(self._scores), math.exp(logs[-1])
        distances = _distances(points, points)
        root = _inverse_root(_matern(distances), noise)
        inverse = root.T @ root
        pulls = inverse @ self._scores
        variance = pulls @ self._scores / count + 1e-9
        slopes = inverse - np.outer(pulls, pulls / variance)
        by_noise = noise * np.trace(slopes) / 2
        slopes *= np.exp(-distances)
        by_coordinate = (points * (slopes @ points - slopes.sum(axis=1)[:, None] * points)).sum(axis=0) / 2
        away = (logs - self._usual) / WEIGHT_SPREAD
        misfit = count * math.log(variance) / 2 - np.log(root.diagonal()).sum() + away @ away / 2
        return misfit, np.append(np.bincount(self._traits, by_coordinate), by_noise) + away / WEIGHT_SPREAD


class Forecast:
    """What each candidate is expected to gain, given the points that are measured and those that are about to be."""

    def __init__(self, points: Floats, scores: Floats, noise: float, candidates: Floats, pending: Floats) -> None:
        known = np.vstack([points, pending])
        root = _inverse_root(_matern(_distances(known, known)), noise)
        self._candidates, self._noise = candidates, noise
        self._explained = root @ _matern(_distances(known, candidates))
        white = root[: len(points), : len(points)] @ scores
        self._mean = white @ self._explained[: len(points)]
        self._amplitude = math.sqrt(white @ white / len(points) + 1e-9)
        self._variance = 1 - (self._explained**2).sum(axis=0)
        self._best = scores.max()

    def gains(self) -> Floats:
        """The expected improvement on the best score."""
        spread = OPTIMISM * self._amplitude * np.sqrt(np.maximum(self._variance, 1e-9))
        z = (self._mean - self._best) / spread
        return np.asarray(spread * (z * special.ndtr(z) + np.exp(-z * z / 2) / math.sqrt(2 * math.pi)))

    def take(self, index: int) -> None:
        """Count a candidate as about to be measured, which leaves less to learn from those near it."""
        shared = _matern(_distances(self._candidates[[index]], self._candidates))[0]
        shared -= self._explained[:, index] @ self._explained
        shared /= math.sqrt(self._variance[index] + self._noise)
        self._explained = np.vstack([self._explained, shared])
        self._variance -= shared**2


def _distances(some: Floats, others: Floats) -> Floats:
    squares = (some**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * some @ others.T
    return np.asarray(np.sqrt(np.maximum(squares, 0)))


def _matern(distances: Floats) -> Floats:
    return (1 + distances) * np.exp(-distances)


def _inverse_root(covariance: Floats, noise: float) -> Floats:
    lower = linalg.cholesky(covariance + noise * np.eye(len(covariance)), lower=True, check_finite=False)
    return np.asarray(linalg.lapack.dtrtri(lower, lower=True)[0])
