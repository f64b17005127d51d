"""From run folders and CSV files to statistics, figures and a verdict. See docs/analysis.md."""

from rlx.analysis.pipeline import Analysis, analyze

__all__ = ["Analysis", "analyze"]
