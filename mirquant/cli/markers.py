"""mirquant markers"""

import argparse

from mirquant.api import markers
from mirquant.cli.options import add_folder, add_jobs, add_qpcr, add_seed, add_table, given
from mirquant.cli.progress import Console

SHOWN = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "mirquant markers COUNTS --labels SHEET --features A,B,C -o DIR [options]"
    parser.epilog = (
        "example: mirquant markers ct.tsv --labels samples.csv --features miR-21 --reference-genes U6 -o "
        "checked"
    )
    parser.add_argument(
        "--features", required=True, metavar="FILE|A,B,C", help="the panel, such as a features.tsv"
    )
    add_folder(parser, "markers.tsv")
    add_table(parser, labelled=True)
    group = parser.add_argument_group("the checks")
    add = group.add_argument
    add(
        "--transform", metavar="NAME", help="clr, logcpm, zscore or none (default: RPM for counts, else none)"
    )
    add("--positive", metavar="CLASS", help="the class that sensitivity is about (default: not the control)")
    add(
        "--clinical",
        action="append",
        metavar="A,B",
        help="columns of the sheet to test (default: all that fit)",
    )
    add("--time-column", metavar="NAME", help="the sheet's follow-up time, if it is not 'time'")
    add("--event-column", metavar="NAME", help="whether it ended in death, if it is not 'event' or 'status'")
    add_seed(group)
    add_jobs(group)
    add_qpcr(parser)


def execute(arguments: argparse.Namespace) -> int:
    console = Console(arguments.quiet)
    for row in markers(**given(arguments), observer=console).table.slice(0, SHOWN).to_pylist():
        found = "AUC {auc:.3f} ({auc_low:.3f}-{auc_high:.3f}), {direction} in {class}"
        console.say(
            f"{row['feature']}: "
            f"{found.format(**row) if row['auc'] else 'too few samples on one side for an AUC'}"
        )
    console.point_to(arguments.output)
    return 0
