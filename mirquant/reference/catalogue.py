"""What reads are counted against: one species' matures, its decoys and spike-ins, and their index."""

from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from mirquant._native import engine
from mirquant.errors import InputError
from mirquant.reference.decoys import embedded_decoys, read_spike_ins, user_decoys
from mirquant.reference.store import Reference, checksum_of

MOST_DECOY_BASES = 500_000_000


class Locus(NamedTuple):
    hairpin: str
    start: int  # of the mature, from 1


class Catalogue:
    """Building the index takes a few milliseconds, so it is never stored."""

    def __init__(
        self, reference: Reference, species: str, decoys: tuple[str, ...] = (), spike_ins: str | None = None
    ) -> None:
        self.reference, self.species = reference, species
        try:
            names, accessions, sequences = zip(*reference.rows("matures", species), strict=True)
            self._loci = defaultdict(list)
            for name, hairpin, start, left, right in reference.rows("loci", species):
                self._loci[name].append((hairpin, start, left, right))
        except ValueError as error:
            raise InputError(f"{reference.path}: the reference is damaged; add it again") from error
        self.names = b"\n".join(names).decode().split("\n")
        self.accessions = b"\n".join(accessions).decode().split("\n")
        self.sequences: list[bytes] = list(sequences)

        spiked = read_spike_ins(Path(spike_ins)) if spike_ins else {}
        classes = embedded_decoys(species)
        for fate, more in user_decoys(decoys).items():
            classes[fate] = classes.get(fate, []) + more
        self.spike_ins, self.decoys = list(spiked), list(classes)
        texts = [*spiked.values(), *(b"  ".join(dict.fromkeys(members)) for members in classes.values())]
        if sum(map(len, texts)) > MOST_DECOY_BASES:
            raise InputError(f"the decoys have more than the limit of {MOST_DECOY_BASES:,} bases")
        self.decoy_checksum = checksum_of(*(name.encode() for name in (*spiked, *classes)), *texts)

        loci = [
            (number, left, sequence, right)
            for number, (name, sequence) in enumerate(zip(names, sequences, strict=True))
            for _, _, left, right in self._loci.get(name) or [(b"", b"", b"", b"")]
        ]
        self.index = engine.Index(loci, texts, len(spiked))

    def loci(self, mature: int) -> list[Locus]:
        """In the index's order. A mature with no known hairpin has none."""
        found = self._loci.get(self.names[mature].encode(), [])
        return [Locus(hairpin.decode(), int(start)) for hairpin, start, _, _ in found]

    @cached_property
    def inside_decoy(self) -> list[str]:
        """For each mature, the class of a decoy that holds it, or ''."""
        fates = [""] * len(self.spike_ins) + self.decoys + [""]
        return [fates[number] for number in self.index.decoy_classes(self.sequences)]
