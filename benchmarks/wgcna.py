"""Times our WGCNA beside R's on the same genes, and measures how far their modules agree.

    python benchmarks/wgcna.py [--genes 5000] [--study STUDY]

Without a study, 150 patients are simulated. With one, its most variable mRNA genes are used. R needs the
WGCNA package. Most of the time goes into matrix products, so the BLAS that R uses is printed too.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from prognotype.biology.measured import comparable
from prognotype.core.arrays import Floats
from prognotype.readers.cohort.assembly import read_cohort
from prognotype.readers.study import load_study
from prognotype.statistics.wgcna import find_modules
from prognotype.transforms.filters import FeatureFilter

# Loading the package and the values is not timed.
R_SCRIPT = """
suppressMessages(library(WGCNA))
values <- as.matrix(read.table("values.tsv"))
took <- system.time({
  power <- pickSoftThreshold(values)$powerEstimate
  if (is.na(power)) power <- 6
  distance <- 1 - TOMsimilarity(adjacency(values, power = power), verbose = 0)
  tree <- hclust(as.dist(distance), "average")
  cut <- cutreeDynamic(tree, distM = distance, deepSplit = 2, minClusterSize = 30, verbose = 0)
  modules <- mergeCloseModules(values, cut, cutHeight = 0.25, verbose = 0)$colors
})
writeLines(as.character(c(took[["elapsed"]], took[[1]] + took[[2]], power, modules)), "answer.txt")
writeLines(paste("WGCNA", packageVersion("WGCNA"), "on", extSoftVersion()[["BLAS"]]), "about.txt")
"""


def simulated(genes: int, patients: int = 150, modules: int = 15) -> Floats:
    """Modules of uneven size whose genes belong more or less firmly. A third of the genes are noise."""
    random = np.random.default_rng(0)
    shares = 1 / np.arange(2, modules + 2)
    module = random.choice(modules, genes, p=shares / shares.sum())
    loading = random.uniform(0.3, 0.95, genes) * (random.random(genes) < 2 / 3)
    shared = random.normal(size=(patients, modules))[:, module] * loading
    return shared + random.normal(size=(patients, genes)) * np.sqrt(1 - loading**2)


def most_variable(study: str, genes: int) -> Floats:
    layers = read_cohort(load_study(study)).cohort.profiles.layers.values()
    layer = next(layer for layer in layers if layer.kind == "mrna")
    kept = np.flatnonzero(pd.Index(layer.features).isin(FeatureFilter.fit(layer).features))
    values = comparable(layer, kept).astype(np.float64)
    values = values[:, ~np.isnan(values).any(axis=0)]
    return values[:, np.argsort(-values.var(axis=0))[:genes]]


def in_r(values: Floats) -> tuple[str, Floats]:
    """R's versions, then its wall and CPU seconds, power and modules."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.savetxt(folder / "values.tsv", values, delimiter="\t")
        (folder / "wgcna.R").write_text(R_SCRIPT)
        subprocess.run(["Rscript", "wgcna.R"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        return (folder / "about.txt").read_text().strip(), np.loadtxt(folder / "answer.txt")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--genes", type=int, default=5000)
    parser.add_argument("--study")
    options = parser.parse_args()
    values = most_variable(options.study, options.genes) if options.study else simulated(options.genes)

    started = time.perf_counter(), time.process_time()
    ours = find_modules(values)
    wall, cpu = time.perf_counter() - started[0], time.process_time() - started[1]
    about, (r_wall, r_cpu, r_power, *r_modules) = in_r(values)

    print(f"{values.shape[0]} patients, {values.shape[1]} genes; {about}")
    print(f"ours: {wall:.1f} s, {cpu:.1f} s of CPU, power {ours.power}, {ours.modules.max()} modules")
    print(
        f"R:    {r_wall:.1f} s, {r_cpu:.1f} s of CPU, power {r_power:.0f}, {len({*r_modules} - {0})} modules"
    )
    print(f"{r_wall / wall:.1f} times as fast, and {r_cpu / cpu:.1f} in CPU time")
    print(f"adjusted Rand index {adjusted_rand_score(ours.modules, np.array(r_modules, int)):.4f}")


if __name__ == "__main__":
    main()
