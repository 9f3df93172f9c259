"""The clusters that an autoencoder is trained toward, kept on the device between updates."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf
from scipy.spatial.distance import cdist

from prognotype.core.arrays import Floats
from prognotype.networks.losses import squared_distances


class Clusters(NamedTuple):
    """``reseeded`` counts the times that a cluster was left empty and started again.

    The integers have 64 bits, since TensorFlow keeps those of 32 on the host and a GPU would wait for them.
    """

    centroids: tf.Tensor
    labels: tf.Tensor
    reseeded: tf.Tensor


def seed_clusters(codes: Floats, k: int) -> Clusters:
    """The two most distant codes become centroids, then each code farthest from those chosen."""
    distances = cdist(codes, codes, "sqeuclidean")
    chosen = list(np.unravel_index(distances.argmax(), distances.shape))
    while len(chosen) < k:
        chosen.append(distances[chosen].min(axis=0).argmax())
    labels = distances[chosen].argmin(axis=0)
    return Clusters(tf.constant(codes[chosen]), tf.constant(labels, tf.int64), tf.constant(0, tf.int64))


def refresh_clusters(clusters: Clusters, codes: tf.Tensor, k: int) -> Clusters:
    """Move each centroid to the mean of its old members, then reassign everyone once."""
    members = tf.one_hot(clusters.labels, k)
    sizes = tf.reduce_sum(members, axis=0)[:, None]
    centroids = tf.where(sizes > 0, tf.matmul(members, codes, transpose_a=True) / sizes, clusters.centroids)
    reseeded = clusters.reseeded
    for cluster in range(k):
        distances = squared_distances(codes, centroids)
        is_empty = ~tf.reduce_any(tf.argmin(distances, axis=1) == cluster)
        farthest = tf.gather(codes, tf.argmax(tf.reduce_min(distances, axis=1)))
        centroids = tf.where(is_empty & (np.arange(k) == cluster)[:, None], farthest, centroids)
        reseeded += tf.cast(is_empty, tf.int64)
    return Clusters(centroids, tf.argmin(squared_distances(codes, centroids), axis=1), reseeded)
