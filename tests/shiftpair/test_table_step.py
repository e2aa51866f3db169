import numpy as np
import pytest

import shiftpair
from tests.support.files import grey


def test_the_table_knows_the_training_digits_by_content_not_by_name(tmp_path, mnist, monkeypatch):
    def saved(name, digits):
        np.savez(tmp_path / name, x=grey(digits), y=digits.labels.astype(int))
        return tmp_path / name

    monkeypatch.setattr("shiftpair.steps.table.paper_table", lambda split, **_: len(split.train))
    first, other, project = mnist.train[:300], mnist.train[300:600], tmp_path / "p"
    options = {"preset": "paper", "components": 10, "pictures": "ink"}
    shiftpair.train("mixture", saved("a.npz", first), project, **options)
    with pytest.raises(shiftpair.InputError, match="was not trained on"):
        shiftpair.table(project, saved("a.npz", other))
    assert shiftpair.table(project, saved("renamed.npz", first))["sizes"] == 250
