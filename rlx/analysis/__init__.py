"""From run folders and CSV files to statistics, figures and a verdict. See docs/analysis.md."""

from rlx.analysis.pipeline import Analysis, analyze, undecided

__all__ = ["Analysis", "analyze", "undecided"]
