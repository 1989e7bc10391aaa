"""Tables, curves and pages from scores. Only `write_report` loads matplotlib."""

from typing import TYPE_CHECKING

from sbdkit.core.lazy import lazy_names

if TYPE_CHECKING:
    from sbdkit.reporting.writer import Report as Report
    from sbdkit.reporting.writer import write_report as write_report

__all__, __getattr__ = lazy_names(__name__, {"sbdkit.reporting.writer": ("Report", "write_report")})
