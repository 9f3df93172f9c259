"""A panel's calls from its table alone, one cell at a time, as docs/panels.md tells a spreadsheet user to."""

import math
import statistics

import pandas as pd


def calls_from_table(table, values):
    """``values`` is samples by features."""
    rows = table.to_dict("records")
    return pd.DataFrame([_call(rows, sample) for sample in values.to_dict("records")], values.index)


def _call(rows, sample):
    def x_of(row, depth=None):
        return eval(row["x"].replace("^", "**"), {"value": sample[row["feature"]], "depth": depth})

    depth = statistics.mean(
        [x_of(row) / row["usual_count"] for row in rows if row["role"] == "reference"] or [1]
    )
    scores = {column: 0 for column in rows[0] if column.startswith("weight")}
    for row in (row for row in rows if row["role"] == "score"):
        x = row["if_missing"] if math.isnan(sample[row["feature"]]) else x_of(row, depth)
        held = statistics.median([row["low"], x, row["high"]])
        z = (math.log(1 + row["rate"] * (held - row["low"])) - row["centre"]) / row["spread"]
        scores = {column: total + row[column] * z for column, total in scores.items()}
    if "weight" in scores:
        cuts = [cut for column, cut in rows[0].items() if column.startswith("cut_")]
        return {"risk": scores["weight"], "subtype": sum(scores["weight"] > cut for cut in cuts)}
    odds = {int(name[7:]): total + rows[0][f"intercept_{name[7:]}"] for name, total in scores.items()}
    return {"subtype": max(odds, key=odds.get) if max(odds.values()) > 0 else 0}
