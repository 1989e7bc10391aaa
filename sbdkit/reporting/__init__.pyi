from .writer import Report as Report
from .writer import write_report as write_report
