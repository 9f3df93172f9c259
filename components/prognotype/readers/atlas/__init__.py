"""An atlas: each feature's survival z in each of several other cohorts."""
