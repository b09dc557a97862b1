"""From a table and a model to a table of calls."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from mirquant._native import engine
from mirquant.classify.model import Model
from mirquant.classify.prediction import call_samples
from mirquant.formats import arrow
from mirquant.formats.tables import read_expression
from mirquant.reference.names import names_for
from mirquant.workflows.labelled import Reading, Say


def predict_table(
    counts: Any, model: Model, reading: Reading, priors: Mapping[str, float] | None, say: Say
) -> pa.Table:
    molecules = model.predictor.scaling.kind == "molecules"
    table = read_expression(
        counts, kind=reading.values, names=reading.names, features=model.features, molecules=molecules
    )
    aliases = Path(reading.aliases) if reading.aliases else None
    calls = call_samples(model, table, names_for(model.species, aliases), priors)
    for note in (*table.notes, *calls.notes):
        say(f"{table.origin}: {note}")
    texts = {"sample": table.samples, "prediction": calls.predictions, "reason": calls.reasons}
    columns = {name: arrow.strings(engine.Strings(values)) for name, values in texts.items()}
    for name, values in zip(model.classes, calls.probabilities.T.round(6), strict=True):
        columns[f"p_{name}"] = arrow.numbers(values, ~np.isnan(values))
    columns["drivers"] = arrow.strings(engine.Strings(calls.drivers))
    columns["missing_features"] = arrow.numbers(np.array(calls.missing, np.int64))
    return pa.Table.from_arrays(list(columns.values()), list(columns))
