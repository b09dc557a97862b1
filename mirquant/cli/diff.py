"""mirquant diff"""

import argparse

from mirquant.api import diff
from mirquant.cli.options import add_folder, add_groups, add_jobs, add_qpcr, add_table, given
from mirquant.cli.progress import Console


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "mirquant diff COUNTS --labels SHEET -o DIR [options]"
    parser.epilog = (
        "example: mirquant diff counts.tsv --labels samples.csv --covariates age,sex -o differences"
    )
    add_folder(parser, "diff.tsv")
    add_table(parser, labelled=True)
    group = parser.add_argument_group("the comparison")
    add = group.add_argument
    add("--method", metavar="NAME", help="limma (default), euclidean or multigroup")
    add(
        "--transform",
        metavar="NAME",
        help="clr, logcpm, zscore or none (default: voom for counts, else logs)",
    )
    add("--positive", metavar="CLASS", help="the class that fold changes are of (default: not the control)")
    add("--control", metavar="CLASS", help="the class that they are against")
    add(
        "--pairing", metavar="NAME", help="of a patient's samples: auto (default), block, correlation or none"
    )
    add(
        "--covariates",
        action="append",
        metavar="A,B",
        help="columns of the sheet to adjust for, besides batch",
    )
    add_groups(group)
    add_jobs(parser)
    add_qpcr(parser)


def execute(arguments: argparse.Namespace) -> int:
    console = Console(arguments.quiet)
    summary = diff(**given(arguments), observer=console).summary
    allowed = [
        *summary["adjusted_for"],
        *[f"patient (as a {summary['pairing']})"] * (summary["pairing"] != "none"),
    ]
    console.say(
        f"{summary['comparison']}, on "
        f"{summary['scale']}{', allowing for ' * bool(allowed)}{' and '.join(allowed)}: "
        f"{summary['significant']:,} of {summary['tested']:,} features differ at 5% FDR"
    )
    console.point_to(arguments.output)
    return 0
