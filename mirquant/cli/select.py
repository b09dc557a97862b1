"""mirquant select"""

import argparse

from mirquant.api import select
from mirquant.cli.options import add_folder, add_inputs, add_qpcr, add_selection, add_table, given
from mirquant.cli.progress import Console
from mirquant.errors import listed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "mirquant select COUNTS --labels SHEET -o DIR [--method NAME] [options]"
    parser.epilog = "example: mirquant select counts.tsv --labels samples.csv --method boruta -o panel"
    add_folder(parser, "features.tsv, ranking.tsv")
    add_table(parser, labelled=True)
    add_selection(parser, "--method", " (default: the first)")
    group = parser.add_argument_group("the run")
    group.add_argument(
        "--folds",
        type=int,
        metavar="K",
        help="measure stability and accuracy (default: 10 for quick methods, else 0)",
    )
    group.add_argument("--repeats", type=int, metavar="N", help="of the folds (default: 1)")
    add_inputs(group)
    add_qpcr(parser)


def execute(arguments: argparse.Namespace) -> int:
    console = Console(arguments.quiet)
    panel = select(**given(arguments), observer=console)
    console.say(
        f"Selected {len(panel.features):,} features{': ' * bool(panel.features)}{listed(panel.features, 12)}"
    )
    if scores := panel.summary.get("held_out"):
        console.say(
            f"Held-out AUC: {scores['panel']['auc'][0]:.3f}, against {scores['all']['auc'][0]:.3f} with "
            "all features"
        )
    console.point_to(arguments.output)
    return 0
