"""The HTML report: one file for a scan, or a field page and a page a well for a lake."""

from lcspark.report.pages import write_field_report, write_scan_report

__all__ = ["write_field_report", "write_scan_report"]
