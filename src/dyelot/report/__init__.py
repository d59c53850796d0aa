"""The buyer's report (`report.html`), the lab page (`lab.html`) and the exported workbook."""
