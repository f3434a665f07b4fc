"""The offline HTML report. A study supplies figures and tables; the page is shared."""

from relval.report import charts
from relval.report.charts import Figure
from relval.report.page import render, to_plotly
from relval.report.parsing import ReportContents, parse_report
from relval.report.tables import ReportTable, format_value, json_values, label

__all__ = [
    "Figure", "ReportContents", "ReportTable", "charts", "format_value", "json_values", "label",
    "parse_report", "render", "to_plotly",
]  # fmt: skip
