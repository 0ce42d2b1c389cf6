"""A report as an Excel workbook and as a PDF."""
