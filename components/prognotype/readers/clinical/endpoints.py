"""Which endpoint a column's name speaks of, and whether a study's time, event and endpoint agree."""

import re

from prognotype.core.errors import InputError
from prognotype.core.study import OVERALL_SURVIVAL, ClinicalSpec, SplitTime
from prognotype.readers.problems import quoted
from prognotype.readers.tabular.cells import phrase

DISEASE_SPECIFIC = "disease-specific survival"
DISEASE_FREE = "disease-free survival"
RECURRENCE_FREE = "recurrence-free survival"
SPELLINGS = {
    OVERALL_SURVIVAL: r"os|overall ?surv\w*",
    DISEASE_SPECIFIC: r"dss|css|bcss|(disease|cancer|cause) ?specific\w*",
    "progression-free survival": r"pfs|pfi|ttp|progress\w*? ?free\w*",
    DISEASE_FREE: r"i?dfs|dfi|disease ?free\w*",
    RECURRENCE_FREE: r"rfs|rfi|ttr|(relapse|recurrence) ?free\w*",
    "event-free survival": r"efs|event ?free ?surv\w*",
    "metastasis-free survival": r"d?mfs|drfs|metastas[ie]s ?free\w*",
}
JOINED_ENDING = r"(time|status|stat|event|cens\w*|days|months|years)*"
OF_DEATH = frozenset({OVERALL_SURVIVAL, DISEASE_SPECIFIC})
OF_RELAPSE = frozenset(SPELLINGS) - OF_DEATH
RELAPSE = r"\b(relaps|recur|progress|metastas|new tumou?r)"
DEATH = r"\b(vital|death|dead|died|deceased|alive|living)"


def named_endpoints(name: str) -> frozenset[str]:
    """The endpoints that a name can stand for: one for ``PFI.time``, several for ``relapse``, or none."""
    # In "survival after relapse" the relapse is the start.
    text = re.split(r"\b(?:after|post|since|from|without|before)\b", phrase(name))[0]
    named = [key for key, spelled in SPELLINGS.items() if re.search(rf"\b({spelled}){JOINED_ENDING}\b", text)]
    if named or not re.search(f"{RELAPSE}|{DEATH}", text):
        return frozenset(named)
    return OF_RELAPSE if re.search(RELAPSE, text) else OF_DEATH


def event_time_columns(spec: ClinicalSpec) -> tuple[str, ...]:
    """The columns that give the time or date of the event."""
    if spec.dates:
        return spec.dates.event
    return spec.time.event if isinstance(spec.time, SplitTime) else (str(spec.time),)


def outcome_columns(spec: ClinicalSpec) -> list[str]:
    """Every column from which the time or the event is read."""
    status = [spec.event] if spec.event else []
    if spec.dates:
        return [spec.dates.origin, *spec.dates.event, *spec.dates.last_contact, *status]
    contacts = spec.time.censored if isinstance(spec.time, SplitTime) else ()
    return [*event_time_columns(spec), *contacts, *status]


def check_endpoint(address: str, spec: ClinicalSpec, status_has_relapses: bool) -> None:
    """Refuse a time, an event and an ``endpoint`` whose names are those of different endpoints."""
    title = named_endpoints(spec.endpoint)
    if title & {DISEASE_FREE, RECURRENCE_FREE}:
        title |= {DISEASE_FREE, RECURRENCE_FREE}
    claims = {f"the endpoint is {quoted(spec.endpoint)}": title}
    times = {column: named_endpoints(column) for column in event_time_columns(spec)}
    for column, endpoints in times.items():
        # Death is one of the events of other endpoints too. Disease-specific survival shares its time.
        if endpoints <= OF_DEATH and any(other - OF_DEATH for other in times.values()):
            continue
        claims[f"the time is in {quoted(column)}"] = OF_DEATH if OVERALL_SURVIVAL in endpoints else endpoints
    # A column called vital status may hold "relapsed" beside "dead" and "alive".
    if spec.event and not (status_has_relapses and named_endpoints(spec.event) == OF_DEATH):
        claims[f"the event is in {quoted(spec.event)}"] = named_endpoints(spec.event)
    claims = {claim: endpoints for claim, endpoints in claims.items() if endpoints}
    if claims and not frozenset.intersection(*claims.values()):
        raise InputError(
            f"{address}: {', and '.join(claims)}. By their names these are different endpoints. Take the "
            "time and the event of one endpoint, and name it with `endpoint:`."
        )
