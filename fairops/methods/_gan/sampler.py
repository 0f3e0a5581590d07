"""A trained generator in NumPy, and the fit that carries one."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from fairops.data.problem import Problem
from fairops.methods.base import Fit
from fairops.model.encoder import Encoded
from fairops.model.predictors import Network
from fairops.stats.synthetic import CodedRows

_CELLS_AT_ONCE = 2_000_000


def coded_rows(problem: Problem) -> CodedRows:
    """The real rows of a binned problem."""
    return CodedRows(problem.encoded.codes, problem.labels, problem.groups.codes)


def deal(counts: np.ndarray, rows: int, rng: np.random.Generator) -> np.ndarray:
    """Positions in `counts` in a random order, as nearly in its proportions as `rows` allows."""
    bounds = np.round(np.cumsum(counts) / counts.sum() * rows).astype(int)
    return rng.permutation(np.repeat(np.arange(len(counts)), np.diff(bounds, prepend=0)))


@dataclass(frozen=True, eq=False)
class Sampler:
    problem: Problem
    """The binned rows that it learned from."""
    generator: Network
    """It reads noise, the group if `reads_groups`, and the label unless there is a labeller."""
    labeller: Network | None
    reads_groups: bool

    def sample(self, rows: int, seed: int) -> CodedRows:
        # Apart, so that x and y owe nothing to groups that the generator does not read.
        dealer, rng = (np.random.default_rng([seed, stream]) for stream in (2, 3))
        groups = deal(self.problem.groups.totals(), rows, dealer)
        labels = np.empty(rows, np.int8)
        for group in np.unique(groups):
            members = groups == group
            labels[members] = deal(np.bincount(self.problem.labels), members.sum(), dealer)
        widths = self.problem.encoder.widths
        codes = np.empty((rows, len(widths)), np.int32)
        size = max(1, _CELLS_AT_ONCE // max(kernel.shape[1] for kernel in self.generator.kernels))
        for start in range(0, rows, size):
            part = slice(start, start + size)
            codes[part] = self._features(groups[part], labels[part], rng)
            if self.labeller:
                drawn = codes[part]
                logits = self.labeller.forward(Encoded(np.empty((len(drawn), 0)), drawn, widths))
                labels[part] = rng.random(len(drawn)) < expit(logits[:, 0])
        return CodedRows(codes, labels, groups)

    def _features(
        self, groups: np.ndarray, labels: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        given = [np.eye(len(self.problem.groups))[groups]] if self.reads_groups else []
        given += [] if self.labeller else [labels[:, None]]
        units = len(self.generator.kernels[0]) - sum(part.shape[1] for part in given)
        inputs = np.hstack([rng.standard_normal((len(groups), units)), *given])
        logits = self.generator.forward(Encoded(inputs, np.empty((len(groups), 0), np.int32), ()))
        logits += rng.gumbel(size=logits.shape)
        columns = np.split(logits, np.cumsum(self.problem.encoder.widths)[:-1], 1)
        return np.column_stack([column.argmax(1) for column in columns])


@dataclass(frozen=True, kw_only=True)
class GeneratorFit(Fit):
    sampler: Sampler
