"""Building, fetching and reading an atlas, and keeping a study's own patients out of it."""

import hashlib
import json

import numpy as np
import pandas as pd
import pytest
import yaml

from atlas.cohorts import EARLIER, atlas_of, part, written
from prognotype.core.errors import InputError
from prognotype.core.study import AtlasSpec
from prognotype.readers.atlas.leaks import without_cohorts
from prognotype.readers.atlas.tables import read_atlas
from prognotype.readers.cohort.assembly import read_cohort
from prognotype.readers.omics.genes import GeneTable
from prognotype.readers.public import recipes
from prognotype.readers.study import load_study
from prognotype.readers.tabular.files import Sources
from prognotype.simulation import write_study
from readers.mirror import public_files, serve
from runs import prognotype

COHORT = part(0, 150)


def read(folder, atlas, leave_out=(), cohort=COHORT, **keys):
    key = {"path": written(atlas, folder / "atlas.tsv"), "leave_out": list(leave_out)}
    return read_cohort(load_study(str(write_study(cohort, folder, atlas=key, **keys))))


@pytest.mark.parametrize("name", ["atlas.tsv", "atlas.csv", "atlas.parquet"])
def test_a_labs_atlas_has_every_kind_of_layer_and_no_patient(tmp_path, name):
    cohorts = {"Colon": part(500, 560, ("mrna", "mirna")), "Lung": part(560, 620, ids="TCGA-AA-{:04}")}
    studies = [write_study(cohort, tmp_path / title, title) for title, cohort in cohorts.items()]
    assert prognotype("atlas", *studies, "--out", tmp_path / name) == 0
    atlas = read_atlas(Sources("."), str(tmp_path / name), GeneTable())
    assert atlas.groupby("kind").count().to_dict() == {
        "Colon": {"mirna": 20, "mrna": 400},
        "TCGA-Lung": {"mirna": 0, "mrna": 400},
    }
    pd.testing.assert_frame_equal(atlas, atlas_of(**cohorts).sort_index(), atol=0.006)
    assert prognotype("atlas", studies[0], "--out", tmp_path / name) == 2
    assert prognotype("atlas", studies[0], studies[0], "--out", tmp_path / "twice.tsv") == 2


@pytest.mark.parametrize("rows", [(0, 150), (0, 300), (40, 190)])
def test_a_column_with_the_same_patients_is_refused_under_any_ids(tmp_path, rows):
    atlas = EARLIER.join(atlas_of(third=part(*rows, ids="X{}")))
    with pytest.raises(InputError, match=r"^Atlas: 'third' seems to hold these same patients"):
        read(tmp_path, atlas)
    assert list(read(tmp_path, atlas, ["Third"]).atlas) == ["first", "second"]


def test_an_external_cohort_must_be_left_out_too(tmp_path, capsys):
    other = yaml.safe_load(write_study(part(800, 1100), tmp_path / "other").read_text())
    for block in (other["clinical"], *other["layers"].values()):
        block["path"] = f"other/{block['path']}"
    read(tmp_path, EARLIER, external={"Other": {key: other[key] for key in ("layers", "clinical")}})
    for command in (["inspect"], ["run", "--out", tmp_path / "result"]):
        assert prognotype(*command, tmp_path / "study.yaml") == 2
        assert "External cohort Other: Atlas: 'second' seems" in capsys.readouterr().err


def test_tcga_patients_must_name_their_cancer_to_a_tcga_atlas(tmp_path):
    cohort, tcga = part(0, 150, ids="TCGA-AA-{:04}"), EARLIER.set_axis(["KIRC", "LUAD"], axis=1)
    with pytest.raises(InputError, match="Name the patients' own cancer"):
        read(tmp_path, tcga, [None], cohort)
    for case in ((tcga, ["ACC"], cohort), (tcga, [], COHORT), (EARLIER, [], cohort)):
        assert read(tmp_path, *case).cohort.profiles.layers["mrna"].atlas_weights
    with pytest.raises(InputError, match="leave_out"):
        load_study(str(write_study(COHORT, tmp_path, atlas={"path": "atlas.tsv"})))


def test_the_names_in_leave_out():
    atlas = pd.DataFrame(1.0, [0], ["COAD", "READ", "TCGA-LIHC, arrays", "Our LIHC"])
    assert list(without_cohorts(atlas, ["tcga-coadread", "LIHC"])) == ["Our LIHC"]
    with pytest.raises(InputError, match="no cohort 'LICH'"):
        without_cohorts(atlas, ["LICH"])
    with pytest.raises(InputError, match="every one"):
        without_cohorts(atlas, list(atlas))


def test_entrez_ids_need_the_gene_table(tmp_path):
    atlas = EARLIER.rename(lambda gene: str(int(gene[4:]) + 1), level="feature").iloc[:300]
    with pytest.raises(InputError, match=r"knows 0 .* names like '1'.* 'GENE00000'.* gene_ids can match"):
        read(tmp_path, atlas)
    (tmp_path / "genes.tsv").write_text(
        "symbol\tentrez_id\n" + "".join(f"GENE{n:05}\t{n + 1}\n" for n in range(400))
    )
    assert (
        "knows 300 of the usable features of layer mrna (75%)"
        in read(tmp_path, atlas, gene_ids="genes.tsv").notes[-1]
    )
    with pytest.raises(InputError, match="only features of kind cnv"):
        read(tmp_path, EARLIER.rename({"mrna": "cnv"}))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("atlas", "gene\tz\nA\t1\n", "not an atlas"),
        ("atlas", "kind\tfeature\tz\nrna\tA\t1\n", "'rna' is none of mrna"),
        ("atlas", "kind\tfeature\tz\nmrna\tA\thigh\n", "'high'"),
        ("atlas/notes.txt", "", "holds no mrna/cox"),
        ("atlas/mrna/cox/OV/coeffs_pvalues.txt", "1\t0.1\t0.5\n2\t0.1\n", "not OncoLnc's lines"),
        ("atlas/mrna/cox/OV/coeffs_pvalues.txt", "<html>", "a web page"),
    ],
)
def test_a_wrong_file_gets_its_cause(tmp_path, name, text, cause):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        read_atlas(Sources("."), str(tmp_path / "atlas"), GeneTable())


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A loopback mirror with a made-up OncoLnc, whose checksums stand in for the published ones."""
    random, tables = np.random.default_rng(0), {}
    for cancer in ("KIRC", "LAML", "LIHC", "OV"):
        lines = (f"{n}\t{random.normal():.3f}\t{random.random():.3f}\n" for n in range(2, 31))
        tables[f"mrna/cox/{cancer}/coeffs_pvalues.txt"] = "".join(["1\t-0.2\t0.05\n", *lines]).encode()
    sums = "".join(f"{hashlib.sha256(text).hexdigest()}  {path}\n" for path, text in tables.items())
    (tmp_path / "sums").write_text(sums)
    monkeypatch.setattr(recipes, "CHECKSUMS", tmp_path / "sums")
    root = recipes.ONCOLNC.removeprefix("https://")
    with serve(public_files() | {f"{root}/{path}": text for path, text in tables.items()}) as server:
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("PROGNOTYPE_MIRROR", server.address)
        monkeypatch.setenv("PROGNOTYPE_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        server.ovarian = f"{root}/mrna/cox/OV/coeffs_pvalues.txt"
        yield server


def test_a_fetched_study_uses_the_atlas_without_its_own_cancer(mirror, tmp_path):
    assert prognotype("fetch", "TCGA-LIHC", "--layers", "mrna", "--out", "data") == 0
    reading = read_cohort(load_study("data/study.yaml"))
    assert reading.atlas.loc[("mrna", "GENE0")].to_dict() == pytest.approx({"KIRC": -1.96, "OV": -1.96}, 1e-3)
    assert len(reading.cohort.profiles.layers["mrna"].atlas_weights) == 30
    assert "atlas/mrna/cox/OV/coeffs_pvalues.txt" in json.loads((tmp_path / "data/sources.json").read_text())


def test_fetch_refuses_a_changed_table_and_does_without_an_absent_one(mirror, tmp_path, capsys):
    mirror.faults[mirror.ovarian] = (200, {}, b"1\t0.1\t0.5\n2\t0.1\t0.5\n")
    assert prognotype("fetch", "atlas") == 2
    assert "not the published file" in capsys.readouterr().err
    mirror.faults[mirror.ovarian] = (404, {}, b"")
    assert prognotype("fetch", "TCGA-LIHC", "--layers", "mrna") == 0
    assert "The study has no atlas" in capsys.readouterr().out
    assert load_study("TCGA-LIHC/study.yaml").atlas is None
    mirror.faults.clear()
    assert prognotype("fetch", "atlas") == 0
    assert list(read_atlas(Sources("."), "atlas", GeneTable())) == ["KIRC", "LIHC", "OV"]


def test_the_published_tables_have_the_pinned_checksums(real_data):
    lines = recipes.CHECKSUMS.read_text().splitlines()
    assert len(lines) == 21
    for sha256, path in map(str.split, lines):
        assert hashlib.sha256((real_data / "oncolnc" / path).read_bytes()).hexdigest() == sha256


def test_liver_cancer_with_its_own_column_left_in_is_refused(real_data):
    atlas = AtlasSpec(path=str(real_data / "oncolnc"), leave_out=["KIRC"])
    study = load_study(str(real_data / "lihc/study.yaml"))
    with pytest.raises(InputError, match=r"^Atlas: 'LIHC' seems to hold these same patients"):
        read_cohort(study.model_copy(update={"atlas": atlas}))
