"""Times consensus clustering beside R's ConsensusClusterPlus, on the same values and with the same settings.

python benchmarks/consensus.py STUDY [--algorithm hierarchical|kmeans] [--resamples 1000]
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from folds import method_named
from sklearn.metrics import adjusted_rand_score

from prognotype.readers.cohort.assembly import read_cohort
from prognotype.readers.study import load_study
from prognotype.statistics.consensus_clustering import ambiguity, consensus_clusters

# Loading the package and the values is not timed, and neither are its plots: ccRun is the resampling alone.
R_SCRIPT = """
values <- t(as.matrix(read.table("values.tsv")))
took <- system.time({{
  matrices <- ConsensusClusterPlus:::ccRun(
    values, maxK = 6, repCount = {resamples}, pItem = 0.8, pFeature = 1, innerLinkage = "average",
    distance = "{distance}", clusterAlg = "{algorithm}", verbose = FALSE, corUse = "everything"
  )
  labels <- sapply(2:6, function(k) cutree(hclust(as.dist(1 - matrices[[k]]), "average"), k))
}})
pac <- sapply(2:6, function(k) diff(ecdf(as.dist(matrices[[k]]))(c(0.1, 0.9))))
write.table(rbind(took[[1]] + took[[2]], pac, labels), "answer.tsv", row.names = FALSE, col.names = FALSE)
"""
IN_R = {"hierarchical": ("hc", "pearson"), "kmeans": ("km", "euclidean")}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("study")
    parser.add_argument("--algorithm", choices=IN_R, default="hierarchical")
    parser.add_argument("--resamples", type=int, default=1000)
    options = parser.parse_args()
    profiles = read_cohort(load_study(options.study)).cohort.profiles
    method = method_named("consensus", algorithm=options.algorithm, resamples=options.resamples)
    values = method.fit_recipe(profiles, {}).apply(profiles)[0].layers["mrna"]

    start = time.process_time()
    matrices = method.matrices(values, 0)
    labels = {k: consensus_clusters(matrix, k) for k, matrix in matrices.items()}
    ours = time.process_time() - start

    algorithm, distance = IN_R[options.algorithm]
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder, "values.tsv"), values, "%.6g")
        script = R_SCRIPT.format(algorithm=algorithm, distance=distance, resamples=options.resamples)
        Path(folder, "peer.R").write_text(script)
        subprocess.run(["Rscript", "peer.R"], cwd=folder, check=True, capture_output=True)
        seconds, pac, *theirs = np.loadtxt(Path(folder, "answer.tsv"))
    print(f"{values.shape}: {ours:.2f} CPU s, against {seconds[0]:.1f} in R: {seconds[0] / ours:.1f} times")
    for (k, matrix), peer_pac, peer in zip(matrices.items(), pac, np.transpose(theirs), strict=True):
        agreement = adjusted_rand_score(labels[k], peer)
        print(f"k = {k}: PAC {ambiguity(matrix):.3f} against {peer_pac:.3f}, ARI {agreement:.2f}")


if __name__ == "__main__":
    main()
