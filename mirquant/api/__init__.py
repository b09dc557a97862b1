"""The Python interface. Every command is a thin shell over one of these functions."""

from mirquant.api.biomarkers import diff, markers, select
from mirquant.api.classifying import evaluate, example_cohort, load_model, predict, train
from mirquant.api.counting import (
    add_reference,
    benchmark,
    download_reference,
    list_references,
    quantify,
    quantify_study,
)
from mirquant.biomarkers.selection import Selector
from mirquant.quantify.settings import Settings
from mirquant.reference.store import Reference
from mirquant.workflows.study import Observer, Study

__all__ = [
    "Observer",
    "Reference",
    "Selector",
    "Settings",
    "Study",
    "add_reference",
    "benchmark",
    "diff",
    "download_reference",
    "evaluate",
    "example_cohort",
    "list_references",
    "load_model",
    "markers",
    "predict",
    "quantify",
    "quantify_study",
    "select",
    "train",
]
