"""The tables that methods bring themselves: those of their fits, and those of their own evaluation."""

import pandas as pd

from prognotype.artifacts.embeddings import EXTRA
from prognotype.artifacts.folder import Tables
from prognotype.evaluation.calls import of_method
from prognotype.evaluation.run import Run
from prognotype.methods.registry import planned_method


def method_tables(run: Run) -> Tables:
    """Every method's tables by name. Where two methods use one name, their rows are stacked."""
    names = [path.stem for path in sorted((run.subtypes / EXTRA).glob("*.parquet"))]
    fitted = {name: run.table(f"{EXTRA}/{name}") for name in names}
    tables = {name: table.drop(columns="row", errors="ignore") for name, table in fitted.items()}
    for method in map(planned_method, run.study.plan.methods):
        its_fits = {name: of_method(table, method.name) for name, table in fitted.items()}
        for name, table in method.evaluate(run.study, of_method(run.held_out, method.name), its_fits).items():
            tables[name] = pd.concat([tables[name], table], ignore_index=True) if name in tables else table
    return tables
