"""The model language, file formats, tables of data and bundled examples."""
