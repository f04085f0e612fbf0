"""Rows for a stress test."""

from kxray.analyses.scenario.drawing import ScenarioResult, scenario

__all__ = ["ScenarioResult", "scenario"]
