"""Choose a network by cross-validation, and ship the very model that was chosen."""

from sklearn.datasets import load_diabetes
from sklearn.model_selection import GridSearchCV, train_test_split

import shiftpair

X, y = load_diabetes(return_X_y=True, as_frame=True)
X, X_test, y, y_test = train_test_split(X, y, random_state=0)

network = shiftpair.OrdinalRegressor(hidden=[8], epochs=60)
grid = {"hidden_bits": [2, 6]}
search = GridSearchCV(network, grid, cv=2, scoring="neg_mean_absolute_error").fit(X, y)
print(search.best_params_, f"{-search.score(X_test, y_test):.3f} as scored")

saved = search.best_estimator_.save("diabetes", X_test, y_test)
print(f"{saved['test']['mae']:.3f} as shipped")
shiftpair.verilog("diabetes", lanes=2)
