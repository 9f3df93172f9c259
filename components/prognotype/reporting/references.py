"""The works that a report may cite, numbered in the order that it cites them."""

WORKS = {
    "owens2021": "Owens AR et al. Novel deep learning-based solution for identification of prognostic "
    "subgroups in liver cancer (Hepatocellular carcinoma). BMC Bioinformatics 2021; 22: 563.",
    "guo2020": "Guo LY et al. Deep learning-based ovarian cancer subtypes identification using multi-omics "
    "data. BioData Mining 2020. doi:10.1186/s13040-020-00222-x.",
    "dong2019": "Dong et al. Predicting overall survival of patients with hepatocellular carcinoma using a "
    "three-category method based on DNA methylation and machine learning. 2019.",
    "harrell1982": "Harrell FE et al. Evaluating the yield of medical tests. JAMA 1982; 247: 2543-2546.",
    "uno2011": "Uno H et al. On the C-statistics for evaluating overall adequacy of risk prediction "
    "procedures with censored survival data. Stat Med 2011; 30: 1105-1117.",
    "graf1999": "Graf E et al. Assessment and comparison of prognostic classification schemes for survival "
    "data. Stat Med 1999; 18: 2529-2545.",
    "phipson2010": "Phipson B, Smyth GK. Permutation p-values should never be zero: calculating exact "
    "p-values when permutations are randomly drawn. Stat Appl Genet Mol Biol 2010; 9: Article 39.",
    "grambsch1994": "Grambsch PM, Therneau TM. Proportional hazards tests and diagnostics based on weighted "
    "residuals. Biometrika 1994; 81: 515-526.",
    "schemper1996": "Schemper M, Smith TL. A note on quantifying follow-up in studies of failure time. "
    "Control Clin Trials 1996; 17: 343-346.",
    "barbie2009": "Barbie DA et al. Systematic RNA interference reveals that oncogenic KRAS-driven cancers "
    "require TBK1. Nature 2009; 462: 108-112.",
    "dersimonian1986": "DerSimonian R, Laird N. Meta-analysis in clinical trials. Control Clin Trials 1986; "
    "7: 177-188.",
    "benjamini1995": "Benjamini Y, Hochberg Y. Controlling the false discovery rate: a practical and "
    "powerful approach to multiple testing. J R Stat Soc Series B 1995; 57: 289-300.",
    "love2014": "Love MI, Huber W, Anders S. Moderated estimation of fold change and dispersion for RNA-seq "
    "data with DESeq2. Genome Biol 2014; 15: 550.",
    "muzellec2023": "Muzellec B et al. PyDESeq2: a python package for bulk RNA-seq differential expression "
    "analysis. Bioinformatics 2023; 39: btad547.",
    "ritchie2015": "Ritchie ME et al. limma powers differential expression analyses for RNA-sequencing and "
    "microarray studies. Nucleic Acids Res 2015; 43: e47.",
    "wgcna2008": "Langfelder P, Horvath S. WGCNA: an R package for weighted correlation network analysis. "
    "BMC Bioinformatics 2008; 9: 559.",
    "treecut2008": "Langfelder P, Zhang B, Horvath S. Defining clusters from a hierarchical cluster tree: "
    "the Dynamic Tree Cut package for R. Bioinformatics 2008; 24: 719-720.",
    "hosack2003": "Hosack DA et al. Identifying biological themes within lists of genes with EASE. "
    "Genome Biol 2003; 4: R70.",
}


class References:
    """The works cited so far in one report."""

    def __init__(self) -> None:
        self.cited: list[str] = []

    def cite(self, key: str) -> str:
        """The work's number in brackets. A key that is not in ``WORKS`` is listed as it is."""
        work = WORKS.get(key, key)
        if work not in self.cited:
            self.cited.append(work)
        return f"[{self.cited.index(work) + 1}]"
