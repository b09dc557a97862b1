"""TABLE, with the label first and then transformed features. Forward selection of 8, by scikit-learn."""

import sys
from pathlib import Path

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector

header, *lines = Path(sys.argv[1]).read_text().splitlines()
table = np.loadtxt(lines)
judge = LinearDiscriminantAnalysis(priors=[0.5, 0.5])
selector = SequentialFeatureSelector(judge, n_features_to_select=8, scoring="neg_brier_score", n_jobs=2)
print(*np.array(header.split("\t")[1:])[selector.fit(table[:, 1:], table[:, 0]).get_support()], sep="\n")
