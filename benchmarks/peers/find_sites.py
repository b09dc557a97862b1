"""UTRS: every human miRNA's seed sites, by `str.find`."""

import sys
from pathlib import Path

from benchmarks.oracles import naive_sites
from benchmarks.simulate import matures

words = Path(sys.argv[1]).read_text().split()
utrs = {name[1:]: bases for name, bases in zip(words[::2], words[1::2], strict=True)}
print(sum(1 for _ in naive_sites({mature.name: mature.sequence for mature in matures()}, utrs)))
