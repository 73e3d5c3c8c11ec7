"""`report.html`, and its figures and tables as files."""
