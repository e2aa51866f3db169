"""Readers of tables: CSV, TSV and workbooks, as people really save them."""
