"""Joins the cohorts of a study that lists several."""
