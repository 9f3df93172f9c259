"""Simulated files in the layouts of Xena, GEO and HCCDB, and a loopback server for them."""

import gzip
import io
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd

from readers.studies import barcodes

GENES = [f"GENE{number}" for number in range(30)]
PATIENTS = barcodes(60)
TCGA = "tcga.xenahubs.net/download"
GDC = "gdc.xenahubs.net/download"
NCBI = "ftp.ncbi.nlm.nih.gov"


def series_matrix(values, about, platform, channel=1):
    """``about`` is indexed by sample. As in GEO, a sample's later characteristics move up into its gaps."""

    def line(field, cells):
        return "\t".join([field, *(f'"{cell}"' for cell in cells)]) + "\n"

    own = [[f"{key}: {value}" for key, value in row.dropna().items()] for _, row in about.iterrows()]
    text = '!Series_title\t"Simulated"\n!Series_type\t"Expression profiling by array"\n\n'
    text += line("!Sample_geo_accession", about.index) + line("!Sample_platform_id", [platform] * len(about))
    text += line("!Sample_status", ["Public on Jan 01 2010"] * len(about))
    for place in range(max(map(len, own))):
        text += line(
            f"!Sample_characteristics_ch{channel}", [[*cells, ""][min(place, len(cells))] for cells in own]
        )
    table = values.to_csv(sep="\t", index_label="ID_REF", quoting=2)
    return f"{text}!series_matrix_table_begin\n{table}!series_matrix_table_end\n"


def public_files():
    """Each file's content by its address, less the scheme."""
    random = np.random.default_rng(5)
    texts = _xena(random, "LIHC") | _xena(random, "OV") | _geo(random) | _hccdb(random)
    for cohort in ("GBM", "LAML", "LUNG"):
        texts |= _xena(random, cohort)
    mirna = f"{TCGA}/TCGA.{{}}.sampleMap/miRNA_HiSeq_gene.gz".format
    texts[mirna("GBM")] = "".join(
        "\t".join(line.split("\t")[:6]) + "\n" for line in texts[mirna("GBM")].splitlines()
    )
    texts[mirna("LAML").replace("HiSeq", "GA")] = texts.pop(mirna("LAML"))
    calls = texts.pop(f"{TCGA}/mc3/LAML_mc3.txt.gz")
    texts[f"{TCGA}/TCGA.LAML.sampleMap/mutation_wustl.gz"] = calls
    del texts[mirna("LUNG")]
    rows = "".join(f"9606\t{n + 1}\t{gene}\t-\tEnsembl:ENSG{n:011}\n" for n, gene in enumerate(GENES))
    texts[f"{NCBI}/gene/DATA/GENE_INFO/Mammalia/Homo_sapiens.gene_info.gz"] = (
        "#tax_id\tGeneID\tSymbol\tSynonyms\tdbXrefs\n" + rows
    )
    texts["reactome.org/download/current/ReactomePathways.gmt.zip"] = "".join(
        "\t".join([f"Pathway {size}", f"R-HSA-{size}", *GENES[:size]]) + "\n" for size in (5, 20, 9)
    )
    return {address: _packed(address, text.encode()) for address, text in texts.items()}


def _packed(address, content):
    if address.endswith(".zip"):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.writestr("table.txt", content)
        return buffer.getvalue()
    return gzip.compress(content) if address.endswith(".gz") else content


def _tsv(frame, corner):
    return frame.to_csv(sep="\t", index_label=corner, float_format="%.4f", na_rep="NA")


def _xena(random, cohort):
    samples = [f"{patient}-01" for patient in PATIENTS] + [f"{patient}-11" for patient in PATIENTS[:4]]
    probes = [f"cg{number:08}" for number in range(30)]

    def matrix(names, values):
        return _tsv(pd.DataFrame(values, names, samples), "sample")

    shape = (30, len(samples))
    logged = np.log2(random.lognormal(5, 1, shape) + 1)
    counts = np.log2(random.poisson(random.lognormal(4, 1, shape)) + 1)
    betas = matrix(probes, random.beta(2, 2, shape))
    people = pd.DataFrame({"OS": np.arange(60) % 2, "OS.time": random.integers(30, 3000, 60)}, PATIENTS)
    people["age_at_initial_pathologic_diagnosis"] = random.integers(30, 80, 60)
    people["pathologic_stage"] = random.choice(["Stage I", "Stage IIIA"], 60) if cohort == "LIHC" else ""
    people["clinical_stage"] = random.choice(["Stage II", "Stage IV"], 60)
    people["histological_type"] = ["Fibrolamellar Carcinoma"] * 5 + ["Hepatocellular Carcinoma"] * 55
    people = people.loc[[sample[:12] for sample in samples]].set_axis(samples)
    starts = 10_000 * np.arange(1, 31)
    place = {"gene": GENES, "chrom": "chr1", "strand": "+"}
    genes = _tsv(pd.DataFrame(place | {"chromStart": starts, "chromEnd": starts + 900}, GENES), "#id")
    sites = _tsv(pd.DataFrame(place | {"chromStart": starts - 700, "chromEnd": starts - 698}, probes), "#id")
    variants = pd.DataFrame(
        {"gene": GENES[0], "effect": np.repeat(["Silent", "Missense_Mutation"], 20)}, samples[:40]
    )
    folder = f"{TCGA}/TCGA.{cohort}.sampleMap"
    return {
        f"{folder}/HiSeqV2.gz": matrix(GENES, logged),
        f"{folder}/miRNA_HiSeq_gene.gz": matrix([f"MIMAT{n:07}" for n in range(30)], logged[::-1, ::-1]),
        f"{folder}/HumanMethylation{27 if cohort == 'OV' else 450}.gz": betas,
        f"{folder}/Gistic2_CopyNumber_Gistic2_all_data_by_genes.gz": matrix(
            GENES, random.normal(0, 0.4, shape)
        ),
        f"{TCGA}/mc3/{cohort}_mc3.txt.gz": _tsv(variants, "sample"),
        f"{folder}/{cohort}_clinicalMatrix": _tsv(people.iloc[:, 2:], "sampleID"),
        f"{TCGA}/survival/{cohort}_survival.txt": _tsv(people.iloc[:, :2], "sample"),
        f"{TCGA}/probeMap/illuminaMethyl450_hg19_GPL16304_TCGAlegacy": sites,
        f"{TCGA}/probeMap/illuminaMethyl27K_hg18_gpl8490_TCGAlegacy": sites,
        f"{TCGA}/probeMap/hugo_gencode_good_hg19_V24lift37_probemap": genes,
        f"{GDC}/TCGA-{cohort}.star_counts.tsv.gz": matrix([f"ENSG{n:011}.3" for n in range(30)], counts),
        f"{GDC}/TCGA-{cohort}.methylation450.tsv.gz": betas,
        f"{GDC}/TCGA-{cohort}.survival.tsv.gz": _tsv(people.iloc[:, :2], "sample"),
        f"{GDC}/TCGA-{cohort}.clinical.tsv.gz": _tsv(
            people.iloc[:, [2]].set_axis(["age_at_index.demographic"], axis=1), "sample"
        ),
        f"{GDC}/HM450.hg38.manifest.gencode.v36.probeMap": sites,
        f"{GDC}/gencode.v36.annotation.gtf.gene.probemap": genes,
    }


def _geo(random):
    samples, probes = [f"GSM{number}" for number in range(36)], [f"{number}_at" for number in range(30)]
    months = random.uniform(1, 90, 36).round(1)
    flags = np.arange(36) % 2

    def series(platform, about, channel=1):
        values = pd.DataFrame(random.normal(8, 1.5, (30, 36)).round(3), probes, samples)
        return series_matrix(values, pd.DataFrame(about, samples), platform, channel)

    def platform(column):
        rows = "".join(f"{probe}\t\"5' end\t{gene}\n" for probe, gene in zip(probes, GENES, strict=True))
        return (
            f"^PLATFORM\n#ID = probe\n!platform_table_begin\nID\tTitle\t{column}\n{rows}!platform_table_end\n"
        )

    statuses = ["NED (no evidence of disease)", "DOD (dead of disease)", "AWD (alive with disease)"] * 12
    two_colour = {"tcga_sampleid": ["TCGA-AB-A001"] * 4 + [None] * 32, "time_fu_months": months}
    supplement = {
        "Tissue Type": ["Tumor"] * 32 + ["Non-Tumor"] * 4,
        "Survival status": flags,
        "Survival months": months,
    }
    folder = f"{NCBI}/geo/series"
    return {
        f"{folder}/GSE26nnn/GSE26712/matrix/GSE26712_series_matrix.txt.gz": series(
            "GPL96", {"status": statuses, "survival years": (months / 12).round(2)}
        ),
        f"{folder}/GSE32nnn/GSE32062/matrix/GSE32062-GPL6480_series_matrix.txt.gz": series(
            "GPL6480", {"os (m)": months, "death (1)": flags}
        ),
        f"{folder}/GSE53nnn/GSE53963/matrix/GSE53963_series_matrix.txt.gz": series(
            "GPL6480", two_colour | {"vital_status": ["Alive", "Dead"] * 18}, channel=2
        ),
        f"{folder}/GSE14nnn/GSE14520/matrix/GSE14520-GPL3921_series_matrix.txt.gz": series(
            "GPL96", {"n": flags}
        ),
        f"{folder}/GSE14nnn/GSE14520/suppl/GSE14520_Extra_Supplement.txt.gz": _tsv(
            pd.DataFrame(supplement, samples), "Affy_GSM"
        ),
        f"{folder}/GSEnnn/GSE77/matrix/GSE77_series_matrix.txt.gz": series(
            "GPL96", {"survival time": months, "death": flags}
        ),
        f"{NCBI}/geo/platforms/GPLnnn/GPL96/annot/GPL96.annot.gz": platform("Gene symbol"),
        "www.ncbi.nlm.nih.gov/geo/query/acc.cgi?targ=self&acc=GPL6480&form=text&view=full": platform(
            "GENE_SYMBOL"
        ),
    }


def _hccdb(random):
    samples, patients = [f"HCCDB-18.S{n}" for n in range(24)], [f"HCCDB-18.P{n}" for n in range(20)]
    values = pd.DataFrame(random.normal(4, 1, (30, 24)), range(1, 31), samples)
    values.insert(0, "Symbol", GENES)
    sheet = pd.DataFrame(
        {"TYPE": ["HCC"] * 21 + ["Adjacent"] * 3, "PATIENT_ID": patients + patients[:4]}, samples
    )
    people = pd.DataFrame({"STATUS": ["Alive", "Dead"] * 10, "SUR": random.integers(1, 70, 20)}, patients)
    folder = "lifeome.net/database/hccdb/download"
    return {
        f"{folder}/HCCDB18_mRNA_level3.zip": _tsv(values, "Entrez_ID"),
        f"{folder}/sample/HCCDB18.sample.zip": _tsv(sheet.T, "SAMPLE_ID"),
        f"{folder}/patient/HCCDB18.patient.zip": _tsv(people.T, "PATIENT_ID"),
    }


@contextmanager
def serve(files):
    """A server with ``address``, the ``requests`` so far, and ``faults``: (status, headers, body) by path."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = self.path[1:]
            server.requests.append(path)
            body = files.get(path, b"<html>Not found</html>")
            usual = (200 if path in files else 404, {"Content-Length": len(body)}, body)
            status, headers, body = server.faults.get(path, usual)
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.address, server.requests, server.faults = f"http://127.0.0.1:{server.server_port}", [], {}
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
