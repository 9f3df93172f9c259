"""What the subtypes mean: recurring features, biomarkers, co-expression modules and pathways."""
