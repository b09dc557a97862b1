"""Options that read the same in every command."""

import argparse
from typing import Any


def add_jobs(group: argparse._ActionsContainer) -> None:
    group.add_argument(
        "-j", "--jobs", type=int, metavar="N", help="cores to use (default: all that are allowed)"
    )


def add_parallel(group: argparse._ActionsContainer) -> None:
    add_jobs(group)
    group.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")


def add_overwrite(group: argparse._ActionsContainer) -> None:
    group.add_argument("--overwrite", action="store_true", help="replace results that are in the way")


def add_table(parser: argparse.ArgumentParser, labelled: bool) -> None:
    parser.add_argument(
        "counts", metavar="COUNTS", help="a quantify folder, a table of expression, or a GDC download"
    )
    add = parser.add_argument_group("reading the table").add_argument
    if labelled:
        parser.add_argument("--labels", metavar="SHEET", help="a sheet with the columns sample and label")
        for column in ("sample", "label", "patient", "batch"):
            add(f"--{column}-column", metavar="NAME", help=f"the sheet's column, if it is not '{column}'")
    add(
        "--values",
        metavar="KIND",
        help="counts, molecules, rpm, intensity or log (default: told from the numbers)",
    )
    add("--names", metavar="FILE", help="a GDC sample sheet, or a GEO platform table")
    add("--aliases", metavar="FILE", help="other names of miRNAs, such as MirGeneDB's")
    add_quiet(parser)
    add_overwrite(parser)


def add_recipe(parser: argparse.ArgumentParser, classifiers: str) -> None:
    add = parser.add_argument_group("the model").add_argument
    add("--classifier", action="append", metavar="NAME", help=classifiers)
    add("--transform", metavar="NAME", help="clr (default), logcpm, zscore or none")
    add("--balance", metavar="NAME", help="weights (default), smote, oversample or none")
    add("--panel", metavar="FILE|A,B,C", help="use only these features")
    add("--disease", metavar="NAME", help="with a miRCancer table as the panel, the disease to take")
    add("--seed", type=int, metavar="N", help="default: 0")
    add_parallel(parser)


def add_quiet(group: argparse._ActionsContainer) -> None:
    group.add_argument("--quiet", action="store_true", help="print only warnings and errors")


def given(arguments: argparse.Namespace, *leave: str) -> dict[str, Any]:
    """The options that were given, as the keywords of the command's function."""
    dropped = ("command", "execute", "quiet", *leave)
    return {
        name: value for name, value in vars(arguments).items() if value is not None and name not in dropped
    }
