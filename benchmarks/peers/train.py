"""COUNTS SHEET CLASSIFIER: tune in five folds over a grid of mirquant's size, and fit, by scikit-learn."""

import sys

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

counts = pd.read_csv(sys.argv[1], sep="\t", index_col=0).T
labels = pd.read_csv(sys.argv[2], sep="\t", index_col=0)["label"][counts.index] == "tumor"
logs = np.log2(counts.div(counts.sum(axis=1), axis=0) * 1e6 + 1)
values = logs.loc[:, logs.mean() >= 2].to_numpy()
values = values - values.mean(axis=0)
features = values.shape[1]
if sys.argv[3] == "xgboost":
    from xgboost import XGBClassifier

    model = XGBClassifier(n_estimators=150, learning_rate=0.1, colsample_bytree=0.3, max_bin=64, n_jobs=1)
    grid = {"max_depth": [2, 4]}
else:
    model, grid = {
        "logistic": (LogisticRegression(max_iter=200), {"C": np.array([300, 3e3, 3e4, 3e5]) / values.size}),
        "svm-rbf": (SVC(), {"C": [0.3, 3, 30], "gamma": 1 / np.array([16, 4, 1]) / features / values.var()}),
        "random-forest": (RandomForestClassifier(300), {"max_features": [int(features**0.5 / 2), "sqrt"]}),
        "decision-tree": (DecisionTreeClassifier(), {"max_depth": [1, 2, 4, 8, 16]}),
    }[sys.argv[3]]
GridSearchCV(model, grid, n_jobs=2).fit(values, labels)
