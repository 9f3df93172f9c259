"""The loss terms, as Owens et al. compute them."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from prognotype.core.cohort import Outcome

PROBABILITY_FLOOR = 1e-7


class RiskSets(NamedTuple):
    """``order`` runs from the latest time to the earliest, so that every risk set is a prefix of it.

    ``closing[i]`` counts the events whose risk set ends at place i. ``event`` is in the patients' own order.
    """

    order: tf.Tensor
    closing: tf.Tensor
    event: tf.Tensor

    @classmethod
    def of(cls, outcome: Outcome, size: int = 0) -> "RiskSets":
        """Padding up to ``size`` comes last, where it is in no risk set."""
        size = max(size, len(outcome))
        order = np.argsort(-outcome.time, kind="stable")
        ends = np.searchsorted(-outcome.time[order], -outcome.time[outcome.event], side="right") - 1
        return cls(
            np.append(order, np.arange(len(order), size)).astype(np.int32),
            np.bincount(ends, minlength=size).astype(np.float32),
            np.append(outcome.event, np.zeros(size - len(order))).astype(np.float32),
        )


def cox_loss(risk: tf.Tensor, sets: RiskSets) -> tf.Tensor:
    """The negative log partial likelihood with Breslow's ties, summed over events."""
    log_totals = tf.math.cumulative_logsumexp(tf.gather(risk, sets.order))
    return tf.reduce_sum(sets.closing * log_totals - sets.event * risk)


def squared_error(x: tf.Tensor, output: tf.Tensor) -> tf.Tensor:
    """The mean squared error over all cells."""
    return tf.reduce_mean(tf.math.squared_difference(x, output))


def cross_entropy(x: tf.Tensor, output: tf.Tensor) -> tf.Tensor:
    """The mean binary cross-entropy over all cells, with outputs clipped as Keras does."""
    output = tf.clip_by_value(output, PROBABILITY_FLOOR, 1 - PROBABILITY_FLOOR)
    return -tf.reduce_mean(x * tf.math.log(output) + (1 - x) * tf.math.log(1 - output))


def squared_distances(codes: tf.Tensor, centroids: tf.Tensor) -> tf.Tensor:
    """Patients by centroids."""
    return tf.reduce_sum(tf.math.squared_difference(codes[:, None], centroids), axis=-1)


def clustering_loss(codes: tf.Tensor, centroids: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
    """The mean squared distance to a patient's own centroid, less that to the nearest other."""
    distances = squared_distances(codes, centroids)
    is_member = tf.one_hot(labels, tf.shape(centroids)[0]) > 0
    to_centroid = tf.reduce_sum(tf.where(is_member, distances, 0.0), axis=1)
    return tf.reduce_mean(to_centroid - tf.reduce_min(tf.where(is_member, np.inf, distances), axis=1))
