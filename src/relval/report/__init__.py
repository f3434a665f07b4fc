"""The offline HTML report. A study supplies figures and tables; the page is shared."""

from relval.report import charts
from relval.report.charts import Figure
from relval.report.page import render
from relval.report.tables import View, json_values, label, spell

__all__ = ["Figure", "View", "charts", "json_values", "label", "render", "spell"]
