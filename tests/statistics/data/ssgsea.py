"""Simulates ssgsea_values.tsv, and writes GSEApy's scores of it to ssgsea_expected.tsv. Run it here."""

import gseapy
import numpy as np
import pandas as pd

genes = [f"G{n}" for n in range(40)]
values = pd.DataFrame(np.random.default_rng(0).normal(8, 2, (40, 4)).round(4), genes, list("abcd"))
values.to_csv("ssgsea_values.tsv", sep="\t")
sets = {f"every {step}": genes[::step] for step in (2, 3, 7)}
scores = gseapy.ssgsea(values, sets, sample_norm_method="rank", min_size=2, outdir=None, threads=1).res2d
with open("ssgsea_expected.tsv", "w") as out:  # noqa: PTH123
    out.write(f"# GSEApy {gseapy.__version__}\n")
    scores.pivot(index="Term", columns="Name", values="ES").to_csv(out, sep="\t")
