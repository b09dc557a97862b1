"""The Python interface. Every command is a thin shell over one of these functions."""

from mirquant.api.annotating import annotate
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
from mirquant.api.targets import (
    compare_on_subsamples,
    find_sites,
    predict_pairs,
    site_dataset,
    train_pairs,
    write_sites,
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
    "annotate",
    "benchmark",
    "compare_on_subsamples",
    "diff",
    "download_reference",
    "evaluate",
    "example_cohort",
    "find_sites",
    "list_references",
    "load_model",
    "markers",
    "predict",
    "predict_pairs",
    "quantify",
    "quantify_study",
    "select",
    "site_dataset",
    "train",
    "train_pairs",
    "write_sites",
]
