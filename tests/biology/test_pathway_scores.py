def test_the_planted_pathway_scores_highest_in_its_subtype_and_leads_the_tests(planted):
    result = planted.result
    labels = result.table("patient_subtypes").set_index("patient")["subtype"]
    best = result.table("pathway_tests").iloc[0]
    assert (best["gene_set"], best["subtype"], best["q"] < 1e-10) == (planted.pathway, labels.max(), True)
    scores = result.table("pathway_scores").set_index("gene_set").loc[planted.pathway]
    medians = scores[labels.index].groupby(labels).median()
    assert medians.iloc[-1] > medians[0] + 0.1
    assert planted.pathway in result.page.sections["pathway_scores"]


def test_an_external_cohort_has_its_medians_and_its_clinical_tests(planted):
    result = planted.result
    summary = result.table("survival_summary").query("source == 'external'")
    called = result.table("external").query("method == @result.summary['primary_method']")["patients"].item()
    assert summary["patients"].tolist()[0] == summary["patients"][1:].sum() == called
    assert summary["median"].iloc[-1] < summary["median"].iloc[0]
    (test,) = result.table("external_confounding").to_dict("records")
    assert (test["variable"], test["patients"], test["strong"]) == ("grade", called, False)
    assert "Effect size" in result.page.sections["cohort"].split("Clinical table of")[1]
