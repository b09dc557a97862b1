"""Options that read the same in every command."""

import argparse


def add_jobs(group: argparse._ActionsContainer) -> None:
    group.add_argument(
        "-j", "--jobs", type=int, metavar="N", help="cores to use (default: all that are allowed)"
    )


def add_parallel(group: argparse._ActionsContainer) -> None:
    add_jobs(group)
    group.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")


def add_overwrite(group: argparse._ActionsContainer) -> None:
    group.add_argument("--overwrite", action="store_true", help="replace results that are in the way")
