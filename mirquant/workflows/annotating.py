"""A list of miRNAs against the public tables."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from mirquant.annotation import enrichment, sources
from mirquant.annotation.enrichment import Enrichment, Flags, flags
from mirquant.annotation.network import Edge, Network
from mirquant.errors import InputError, UsageError, listed
from mirquant.formats import arrow
from mirquant.formats.columns import Column, Ints
from mirquant.reference.names import Names
from mirquant.significance import benjamini_hochberg
from mirquant.workflows.analysis import Analysis, Say, heading

NULLS = ("random", "hypergeometric")
MOST_MIRNAS = 5_000
TOP_FACTORS, FEWEST_FACTORS = 0.05, 10  # of the over-represented ones, which join the network


class Sources(NamedTuple):
    targets: Path | None = None
    gene_sets: Sequence[Path] = ()
    diseases: Sequence[Path] = ()
    tf_mirna: Sequence[Path] = ()
    tf_gene: Sequence[Path] = ()


@dataclass(frozen=True)
class Annotation(Analysis):
    network: Network | None = field(repr=False)


class Entries(NamedTuple):
    """A table as miRNAs by things."""

    matrix: Flags
    things: list[str]
    panel: dict[int, list[str]]  # the panel's rows, and the nodes that each stands for
    rows: Ints  # of each line of the table; -1 if it is of another species

    @property
    def chosen(self) -> Ints:
        return np.array(list(self.panel), np.int64)

    def links(self) -> list[Edge]:
        return [
            (node, self.things[at])
            for row, nodes in self.panel.items()
            for node in nodes
            for at in self.matrix[[row]].indices
        ]


class Annotator:
    def __init__(self, wanted: list[str], names: Names, null: str, seed: int, say: Say) -> None:
        if not 0 < len(wanted) <= MOST_MIRNAS:
            raise UsageError(f"the list has {len(wanted):,} miRNAs, but must have 1 to {MOST_MIRNAS:,}")
        self.names, self.null, self.seed, self.say = names, null, seed, say
        self.nodes = {name: names.matures_named(name) or [name] for name in wanted}
        self.unmatched: dict[str, list[str]] = {}

    def entries(self, mirnas: Column, things: Column, by_gene: bool, title: str) -> Entries:
        """Diseases and regulators are known by the miRNA's gene, and targets by the mature."""
        unit: Callable[[str], str] = self.names.gene_of if by_gene else self.names.mature_of
        units = mirnas.renamed(lambda name: key if not self.names.is_foreign(key := unit(name)) else "")
        kept = units.where(bool)
        units, rows, panel = units.only(kept), np.full(len(kept), -1), defaultdict(list)
        rows[kept], numbers = units.codes, {text: at for at, text in enumerate(units.texts)}
        for node in dict.fromkeys(node for nodes in self.nodes.values() for node in nodes):
            if unit(node) in numbers:
                panel[numbers[unit(node)]].append(node)
        found = {node for nodes in panel.values() for node in nodes}
        self.unmatched[title] = lacking = [
            name for name, nodes in self.nodes.items() if found.isdisjoint(nodes)
        ]
        if lacking:
            self.say(f"Warning: the table of {title} has nothing for {listed(lacking, 20)}")
        return Entries(
            flags(rows, things.codes, (len(numbers), len(things.texts))), things.texts, dict(panel), rows
        )

    def tested(
        self,
        title: str,
        names: Sequence[str],
        kind: str,
        members: Callable[[Ints], Iterable[str]],
        found: Enrichment,
    ) -> pa.Table:
        p_values = found.p_values if self.null == "random" else found.hypergeometric
        columns: dict[str, Any] = {
            title: list(names),
            "overlap": np.array(list(map(len, found.members))),
            "size": found.sizes,
            "expected": found.expected.round(3),
            "p_value": p_values,
            "adjusted_p_value": benjamini_hochberg(p_values),
            "hypergeometric_p_value": found.hypergeometric,
            "hypergeometric_adjusted_p_value": benjamini_hochberg(found.hypergeometric),
            kind: [", ".join(sorted(members(own))) for own in found.members],
        }
        return arrow.table(columns, np.lexsort((found.hypergeometric, p_values, columns["overlap"] == 0)))

    def of_mirnas(self, title: str, entries: Entries) -> pa.Table:
        """Only what the panel is tied to is listed, but the correction is for everything."""
        if not entries.panel:
            return arrow.table({title: []})
        used = np.unique(entries.matrix.indices)  # the rest are of other species
        found = enrichment.of_mirnas(entries.matrix[:, used], entries.chosen, self.seed)
        table = self.tested(
            title,
            [entries.things[at] for at in used],
            "mirnas",
            lambda rows: (node for row in rows for node in entries.panel[row]),
            found,
        )
        return table.slice(0, sum(len(own) > 0 for own in found.members))

    def of_targets(
        self,
        title: str,
        entries: Entries,
        table: sources.Targets,
        pairs: sources.Pairs,
        paths: Sequence[Path],
    ) -> tuple[pa.Table, Flags]:
        """With the sets, by the target table's genes. MSigDB also names genes by their Entrez numbers."""
        numbers = {gene.upper(): at for at, gene in enumerate(entries.things)}
        if "entrez" in table.others and any(map(str.isdigit, pairs.right.texts[:50])):
            entrez = table.others["entrez"].renamed(lambda text: text.removesuffix(".0")).cells()
            numbers |= dict(zip(entrez, table.genes.codes.tolist(), strict=True))
        genes = np.array([numbers.get(gene.upper(), -1) for gene in pairs.right.texts], np.int64)[
            pairs.right.codes
        ]
        sets = flags(pairs.left.codes, genes, (len(pairs.left.texts), len(entries.things)))
        universe, filled = (
            np.intersect1d(sets.indices, entries.matrix.indices),
            np.flatnonzero(np.diff(sets.indptr)),
        )
        if not universe.size:
            raise InputError(
                f"{listed(paths)}: none of its genes ({listed(pairs.right.texts, 3)}) is among the targets "
                f"({listed(entries.things, 3)})"
            )
        if not entries.panel:
            return arrow.table({title: []}), sets
        studied = []
        if "support" in table.others:
            rows = np.where(table.others["support"].where(sources.is_strong), entries.rows, -1)
            studied.append(np.diff(flags(rows, table.genes.codes, entries.matrix.shape).indptr))
        found = enrichment.of_targets(
            entries.matrix[:, universe], sets[filled][:, universe], entries.chosen, self.seed, studied
        )
        names = [pairs.left.texts[row] for row in filled]
        return self.tested(
            title, names, "genes", lambda own: (entries.things[at] for at in universe[own]), found
        ), sets


def _target_rows(entries: Entries, table: sources.Targets) -> pa.Table:
    """One for each pair, with all of its evidence."""
    lines = np.flatnonzero(np.isin(entries.rows, entries.chosen))
    support, experiments, references = (
        [column.texts[code] for code in column.codes[lines]]
        if (column := table.others.get(name))
        else [""] * len(lines)
        for name in ("support", "experiments", "reference")
    )
    pairs = defaultdict(list)
    for at, (row, gene) in enumerate(
        zip(entries.rows[lines].tolist(), table.genes.codes[lines].tolist(), strict=True)
    ):
        pairs[entries.panel[row][0], entries.things[gene]].append(at)
    rows = [
        [
            *pair,
            "strong" if any(sources.is_strong(support[at]) for at in own) else "weak" * bool(support[own[0]]),
            ", ".join(sorted({kind for at in own for kind in experiments[at].split("//") if kind})),
            ", ".join(sorted({references[at].removesuffix(".0") for at in own} - {""})),
        ]
        for pair, own in pairs.items()
    ]
    rows.sort(key=lambda row: (row[2] != "strong", -row[4].count(","), row[:2]))
    return arrow.of_rows(["mirna", "gene", "evidence", "experiments", "references"], rows)


def annotate(annotator: Annotator, given: Sources, evidence: str) -> Annotation:
    tables: dict[str, pa.Table] = {}
    targets, to_mirnas, to_genes = list[Edge](), list[Edge](), list[Edge]()
    spellings: dict[str, str] = {}

    def spelled(gene: str) -> str:
        return spellings.setdefault(gene.upper(), gene)

    if given.targets:
        table = sources.read_targets(given.targets, evidence)
        entries = annotator.entries(table.mirnas, table.genes, False, "targets")
        tables["targets"], targets = (
            _target_rows(entries, table),
            [(node, spelled(gene)) for node, gene in entries.links()],
        )
        if given.gene_sets:
            pairs = sources.joined(list(map(sources.read_gene_sets, given.gene_sets)))
            tables["enrichment"], _ = annotator.of_targets("gene_set", entries, table, pairs, given.gene_sets)
    elif given.gene_sets or given.tf_gene:
        annotator.say("Warning: --gene-sets and --tf-gene are about the targets, so they need --targets")
    if given.diseases:
        pairs = sources.joined(list(map(sources.read_diseases, given.diseases)))
        tables["diseases"] = annotator.of_mirnas("disease", annotator.entries(*pairs, True, "diseases"))
    if given.tf_mirna:
        regulators = annotator.entries(
            *sources.joined(list(map(sources.read_mirna_regulators, given.tf_mirna))), True, "regulators"
        )
        tables["mirna_regulators"] = annotator.of_mirnas("tf", regulators)
        to_mirnas = [(spelled(tf), node) for node, tf in regulators.links()]
    if given.targets and given.tf_gene:
        pairs = sources.joined(list(map(sources.read_gene_regulators, given.tf_gene)))
        tables["gene_regulators"], sets = annotator.of_targets("tf", entries, table, pairs, given.tf_gene)
        ranked = tables["gene_regulators"]["tf"].to_pylist()
        factors = {
            *map(spelled, ranked[: max(int(TOP_FACTORS * len(ranked)), FEWEST_FACTORS)]),
            *(tf for tf, _ in to_mirnas),
        }
        hit = np.zeros(len(entries.things), bool)
        hit[entries.matrix[entries.chosen].indices] = True
        for tf, genes in zip(
            map(spelled, pairs.left.texts), np.split(sets.indices, sets.indptr[1:-1]), strict=True
        ):
            to_genes += (
                [(tf, spelled(entries.things[gene])) for gene in genes[hit[genes]]] if tf in factors else []
            )
        if to_mirnas and {tf for tf, _ in to_mirnas}.isdisjoint(map(spelled, ranked)):
            annotator.say(
                f"Warning: --tf-mirna names factors like {to_mirnas[0][0]} and --tf-gene like "
                f"{listed(ranked, 1)}, "
                "and they have none in common"
            )
    lacking = [name for name in annotator.nodes if all(name in own for own in annotator.unmatched.values())]
    if len(lacking) == len(annotator.nodes):
        raise InputError(f"no table has anything for these names: {listed(lacking)}")
    network = None
    if given.targets or given.tf_mirna:
        mirnas = [node for node, _ in targets] + [node for _, node in to_mirnas]
        network = Network.of(mirnas, targets, to_mirnas, to_genes)
        tables["hubs"] = arrow.of_rows(["node", "kind", "degree", "out_degree", "in_degree"], network.hubs())
        if given.tf_mirna and "gene_regulators" in tables:
            loops = [[tf, mirna, len(genes), ", ".join(genes)] for tf, mirna, genes in network.loops()]
            tables["loops"] = arrow.of_rows(["tf", "mirna", "shared", "genes"], loops)
    summary = heading("annotation") | {
        "mirnas": annotator.nodes,
        "unmatched": lacking,
        "unmatched_by_table": annotator.unmatched,
        "evidence": evidence,
        "null": annotator.null,
        "seed": annotator.seed,
    }
    return Annotation(summary, tables, network)
