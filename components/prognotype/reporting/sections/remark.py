"""The REMARK checklist for prognostic marker studies (McShane et al. 2005). Its items are in the template."""

from prognotype.artifacts.results import Row, StoredResult
from prognotype.reporting.figures import Figures
from prognotype.reporting.sections.hazards import adjusted_for

TITLE = "REMARK checklist"
ORDER = 120


def build(result: StoredResult, figures: Figures) -> Row:
    """The template points to those of the sections above it that the report has."""
    return {"adjusted": bool(adjusted_for(result))}
