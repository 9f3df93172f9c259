"""Simulated cohorts whose truth is known, for the demo, the tutorial, the tests and the benchmarks."""

from prognotype.simulation.cohorts import Scenario, Simulated, simulate, write_study

__all__ = ["Scenario", "Simulated", "simulate", "write_study"]
