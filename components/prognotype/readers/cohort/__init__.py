"""Whole cohorts: clinical data and layers joined by patient, with folds and external cohorts."""
