"""The network of transcription factors, miRNAs and genes."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

Edge = tuple[str, str]
GRAPHML = """<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="name" for="node" attr.name="name" attr.type="string"/>
<key id="kind" for="node" attr.name="kind" attr.type="string"/>
<key id="degree" for="node" attr.name="degree" attr.type="int"/>
<key id="interaction" for="edge" attr.name="interaction" attr.type="string"/>
<graph id="mirquant" edgedefault="directed">
"""


class Network(NamedTuple):
    kinds: dict[str, str]  # of each node: miRNA, TF or gene
    edges: dict[Edge, str]  # and their interactions

    @classmethod
    def of(
        cls, mirnas: Iterable[str], targets: list[Edge], to_mirnas: list[Edge], to_genes: list[Edge]
    ) -> "Network":
        """A factor that is a target too is one node."""
        kinds = {gene: "gene" for _, gene in targets} | {tf: "TF" for tf, _ in (*to_mirnas, *to_genes)}
        groups = {"miRNA-gene": targets, "TF-miRNA": to_mirnas, "TF-gene": to_genes}
        return cls(
            kinds | dict.fromkeys(mirnas, "miRNA"),
            {edge: name for name, own in groups.items() for edge in own},
        )

    def hubs(self) -> list[tuple[str, str, int, int, int]]:
        """Each node with its kind, its degree, and its edges out and in. The best connected come first."""
        leaving, arriving = (Counter(edge[side] for edge in self.edges) for side in (0, 1))
        rows = [
            (name, kind, leaving[name] + arriving[name], leaving[name], arriving[name])
            for name, kind in self.kinds.items()
        ]
        return sorted(rows, key=lambda row: (-row[2], row[0]))

    def loops(self) -> list[tuple[str, str, list[str]]]:
        """Each factor that regulates both a miRNA and some of its targets, with those targets."""
        genes = defaultdict(set)
        for (source, target), interaction in self.edges.items():
            if interaction != "TF-miRNA":
                genes[source].add(target)
        pairs = (edge for edge, interaction in self.edges.items() if interaction == "TF-miRNA")
        found = [(tf, mirna, sorted(both)) for tf, mirna in pairs if (both := genes[tf] & genes[mirna])]
        return sorted(found, key=lambda loop: (-len(loop[2]), loop[:2]))

    def graphml(self) -> bytes:
        def lines() -> Iterator[str]:
            for name, kind, degree, *_ in self.hubs():
                data = f'<data key="name">{escape(name)}</data><data key="kind">{kind}</data>'
                yield f'<node id={quoteattr(name)}>{data}<data key="degree">{degree}</data></node>\n'
            for (source, target), interaction in self.edges.items():
                ends = f"source={quoteattr(source)} target={quoteattr(target)}"
                yield f'<edge {ends}><data key="interaction">{interaction}</data></edge>\n'

        text = f"{GRAPHML}{''.join(lines())}</graph>\n</graphml>\n"
        return re.sub(
            "[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "\ufffd", text
        ).encode()  # which XML forbids
