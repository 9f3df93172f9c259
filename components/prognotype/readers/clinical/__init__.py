"""Clinical tables and sample sheets: patients, their outcomes and their covariates."""
