"""Files as rows of text, whatever their format: delimited text, workbooks, Parquet and AnnData."""
