"""From runs and other tools' results to statistics, figures and a verdict. See docs/analysis.md."""

from rlx.analysis.pipeline import Analysis, analyze, score_of, undecided

__all__ = ["Analysis", "analyze", "score_of", "undecided"]
