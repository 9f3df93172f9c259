"""Omics layers, and the gene tables and annotation that name their features."""
