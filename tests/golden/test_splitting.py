"""What is held out must stand for fresh data."""

import numpy as np
import pandas as pd
import pytest

from shiftpair_golden.data.loading import load
from shiftpair_golden.data.request import Request
from shiftpair_golden.data.row_order import is_recording
from shiftpair_golden.data.splitting import copies_across, split, split_rule, validation_folds
from shiftpair_golden.errors import InputError
from tests.support.tables import rows_of


def loaded(folder, table, targets_are="ordered", **options):
    table.to_csv(folder / "t.csv", index=False)
    return load(
        str(folder / "t.csv"), Request.of(target="y", targets_are=targets_are, **options), 0
    )


def independent(rng, count=600):
    x = rng.normal(size=(count, 3)).round(4)
    return pd.DataFrame(x, columns=[*"abc"]).assign(y=x.sum(axis=1) + rng.normal(0, 0.5, count))


def wandering(rng, count=600):
    """Each column is a slow, noisy signal."""
    return independent(rng, count + 19).rolling(20).mean().dropna().round(4)


def rows(data):
    return set(map(tuple, data.values))


def both_splits(samples):
    """The test split, and each fold of the training part."""
    folds = validation_folds(samples.train, 0)
    return [samples, *((samples.train[each] for each in fold) for fold in folds)]


def test_equal_rows_stay_on_one_side(tmp_path, rng):
    table = pd.concat([independent(rng, 60)] * 5).sample(frac=1, random_state=0)
    samples = loaded(tmp_path, table)
    assert len(samples.test) == 50
    assert all(not rows(kept) & rows(held) for kept, held in both_splits(samples))
    anyhow = loaded(tmp_path, table, split="random")
    assert rows(anyhow.test) <= rows(anyhow.train)
    assert (copies_across(samples), copies_across(anyhow)) == (0, 50)


def test_rows_that_repeat_by_chance_are_no_copies(rng):
    x = rng.integers(3, size=(900, 2))
    train, test = split(rows_of(x, x.sum(axis=1) + rng.integers(2, size=900)), 0)
    assert len(rows(train)) == len(rows(test)) == 9


def test_time_holds_out_the_latest_rows_in_whatever_order_they_lie(tmp_path, rng):
    table = independent(rng).assign(when=rng.permutation(600) // 3)
    samples = loaded(tmp_path, table, time="when")
    assert [column.name for column in samples.train.columns] == [*"abc"]
    (train, test), (fitted, validation), *_ = both_splits(samples)
    assert fitted.time.max() < validation.time.min() <= train.time.max() < test.time.min() == 167


@pytest.mark.parametrize("timed", [False, True])
def test_no_group_lies_on_both_sides(tmp_path, rng, timed):
    machine = rng.integers(18, size=600)
    table = independent(rng).assign(machine=machine, when=machine + rng.random(600))
    samples = loaded(tmp_path, table, group="machine", **{"time" if timed else "ignore": "when"})
    assert all(not {*kept.group} & {*held.group} for kept, held in both_splits(samples))
    assert len({*samples.test.group}) == 3
    assert ({*samples.test.group} == {"15", "16", "17"}) == timed


def test_groups_of_one_class_each_give_every_class_a_test(tmp_path, rng):
    machine = rng.integers(9, size=600)
    table = independent(rng).assign(machine=machine, y=machine % 3)
    train, test = loaded(tmp_path, table, "classes", group="machine")
    assert ({*test.labels}, len({*test.group}), len({*train.group})) == ({*"012"}, 3, 6)


def test_too_few_groups_or_a_class_that_comes_only_at_the_end_stop_the_run(tmp_path, rng):
    table = independent(rng).assign(machine="one", when=np.arange(600))
    with pytest.raises(InputError, match="3 or more different values of --group"):
        loaded(tmp_path, table, group="machine", ignore="when")
    table["y"] = np.where(table.when > 550, "broken", np.where(table.a > 0, "hot", "cold"))
    with pytest.raises(InputError, match="only ones of 'broken'"):
        loaded(tmp_path, table, "classes", time="when")


def test_a_recording_is_split_in_order(tmp_path, rng):
    table = wandering(rng)
    samples = loaded(tmp_path, table)
    assert split_rule(samples.train) == "the last rows"
    assert (samples.test.truth[:, 0] == table.y[-100:]).all()
    first = validation_folds(samples.train, 0)[0]
    assert first.train.max() < first.validation.min()


def test_classes_in_long_runs_give_up_their_last_rows(tmp_path, rng):
    table = independent(rng).assign(y=np.tile(np.repeat(["idle", "run"], 100), 3))
    test = loaded(tmp_path, table, "classes").test
    assert (test.values[:, 0] == np.r_[table.a[450:500], table.a[550:]]).all()


def test_a_fast_oscillation_is_a_recording(rng):
    phases = np.arange(500)[:, None] * [1.6, 2.9, 0.9]
    assert is_recording(rows_of(np.sin(phases), rng.normal(size=500)))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("count", [60, 2000])
@pytest.mark.parametrize("order", ["as drawn", "by target", "by class"])
def test_independent_rows_are_no_recording_however_they_are_sorted(tmp_path, seed, count, order):
    table, kind = independent(np.random.default_rng(seed), count), "ordered"
    if order == "by class":
        table["y"], kind = np.digitize(table.y, [-1, 1]), "classes"
    table = table if order == "as drawn" else table.sort_values("y", kind="stable")
    assert split_rule(loaded(tmp_path, table, kind).train) == "a random part"


def test_a_sorted_file_of_alike_rows_needs_the_user_to_say(tmp_path):
    volts = np.linspace(0, 5, 200)
    table = pd.DataFrame({"volts": volts, "y": np.sin(volts)})
    with pytest.raises(InputError, match=r"sorted by 'volts'.*--split random"):
        loaded(tmp_path, table, keep="volts")
    assert loaded(tmp_path, table, keep="volts", split="ordered").test.values.min() > 4
    assert loaded(tmp_path, table, keep="volts", split="random").test.values.min() < 1


def test_a_small_class_gives_its_share(tmp_path, rng):
    table = independent(rng).assign(y=rng.permutation(["fault"] * 12 + ["ok"] * 588))
    assert (loaded(tmp_path, table, "classes").test.labels == "fault").sum() == 2
