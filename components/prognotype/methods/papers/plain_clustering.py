"""K-means and Ward's clustering on every feature. A new patient goes to the nearest centroid."""

from prognotype.methods import partitions
from prognotype.methods.base import Job, Trained
from prognotype.methods.partitions import KRange, Partition, Projection, Unsupervised, choose, in_span


class PlainKMeans(Unsupervised[KRange]):
    """K-means on every feature."""

    name = "kmeans"
    summary = "K-means on the z-scored layers, at the k with the best silhouette"
    settings_type = KRange

    def fit(self, job: Job) -> Trained:
        values = job.features.joined()
        choices = self.settings.choices(len(values))
        choice = choose(partitions.kmeans_partitions(in_span(values), choices, job.seed))
        return choice.trained(Projection.between(choice.partition.centroids(values)))


class Hierarchical(Unsupervised[KRange]):
    """Agglomerative clustering with Ward's linkage."""

    name = "hierarchical"
    summary = "Ward's clustering of the z-scored layers, cut at the k with the best silhouette"
    settings_type = KRange

    def fit(self, job: Job) -> Trained:
        from scipy.cluster.hierarchy import cut_tree, ward
        from scipy.spatial.distance import pdist

        values = job.features.joined()
        points = in_span(values)
        cuts = cut_tree(ward(pdist(points)), n_clusters=list(self.settings.choices(len(values))))
        choice = choose(Partition(points, labels) for labels in cuts.T)
        return choice.trained(Projection.between(choice.partition.centroids(values)))
