"""From groups of tied matures to whole counts for each mature."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from mirquant._native import engine

RIVALS = 2  # larger groups that a group's UMIs are looked for in


class Group(NamedTuple):
    """The reads that fit one mature best, or several equally."""

    matures: tuple[int, ...]
    number: int
    reads: int
    sequences: int
    umi_reads: int
    umis: int
    molecules: float


class Assignment(NamedTuple):
    counts: list[int]
    unique: list[int]
    shares: list[list[int]]  # for each group, its matures' reads


def apportion(total: int, weights: Sequence[int]) -> list[int]:
    """Whole shares in proportion to the weights, or equal if all are 0. Largest remainders get the rest."""
    weights = weights if any(weights) else [1] * len(weights)
    whole = sum(weights)
    parts = [divmod(total * weight, whole) for weight in weights]
    shares = [share for share, _ in parts]
    for member in sorted(range(len(parts)), key=lambda member: -parts[member][1])[: total - sum(shares)]:
        shares[member] += 1
    return shares


def assign(
    groups: list[Group], amounts: list[int], matures: int, unique: list[int] | None = None
) -> Assignment:
    """Share each group's amount by its matures' unique reads, which by default are the amounts' own."""
    if unique is None:
        unique = [0] * matures
        for group, amount in zip(groups, amounts, strict=True):
            if len(group.matures) == 1:
                unique[group.matures[0]] = amount
    counts, shares = [0] * matures, []
    for group, amount in zip(groups, amounts, strict=True):
        parts = apportion(amount, [unique[one] for one in group.matures]) if group.matures[1:] else [amount]
        for mature, part in zip(group.matures, parts, strict=True):
            counts[mature] += part
        shares.append(parts)
    return Assignment(counts, unique, shares)


def molecules_of(groups: list[Group], tally: engine.Tally) -> list[int]:
    """Each group's molecules, less those that are a larger relative's, misread.

    A copy of a let-7a molecule with one sequencing error can fit let-7c, or tie between them. It
    then carries a UMI that let-7a has too. Relatives are the matures that some read ties between.
    """
    relatives: dict[int, set[int]] = defaultdict(set)
    holding = defaultdict(list)
    for group in groups:
        for mature in group.matures:
            relatives[mature].update(group.matures)
            holding[mature].append(group)
    largest = {mature: max(held, key=_size) for mature, held in holding.items()}
    molecules = []
    for group in groups:
        near = group.matures if group.matures[1:] else relatives[group.matures[0]]
        rivals = sorted({largest[mature] for mature in near}, key=_size, reverse=True)
        larger = [rival for rival in rivals if _size(rival) > _size(group)][:RIVALS]
        shared = sum(tally.shared_molecules(group.number, rival.number) / _intact(rival) for rival in larger)
        molecules.append(round(max(group.molecules - max(shared, 0), 0)))
    return molecules


def _intact(group: Group) -> float:
    """The share of reads whose UMI has no error of its own, and so can be recognised."""
    return 1 - min(max(group.umis - group.molecules, 0) / max(group.umi_reads - group.molecules, 1), 0.5)


def _size(group: Group) -> tuple[int, tuple[int, ...]]:
    return group.umis, group.matures
