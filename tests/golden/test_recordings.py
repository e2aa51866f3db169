"""Windows of recordings and of clips: where they lie, what they are labelled, and the refusals."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import wavfile

from shiftpair_golden.data import windows
from shiftpair_golden.data.dataset import Column, Dataset
from shiftpair_golden.data.formats import scaled_format
from shiftpair_golden.data.loading import load
from shiftpair_golden.data.request import Request
from shiftpair_golden.data.splitting import cross_folds, validation_folds
from shiftpair_golden.data.streaming import samples_for, stream_of
from shiftpair_golden.data.tables import sheet
from shiftpair_golden.errors import InputError
from shiftpair_golden.model.input_format import Sliding
from tests.support.recordings import hum, log


def read(folder, frame, kind="classes", *, test=None, **options):
    frame.to_csv(path := folder / "log.csv", index=False)
    if test is not None:
        test.to_csv(options.setdefault("test", folder / "test.csv"), index=False)
    return load(str(path), Request(targets_are=kind, **{"window": 16} | options), seed=0)


def broken_log(seed):
    """With gaps in time, three machines whose clocks start again, and unlabelled stretches."""
    rng, frame = np.random.default_rng(seed), log(runs=12, run=70, seed=seed)
    steps = np.where(rng.random(len(frame)) < 0.01, 0.05, 0.01)
    frame["machine"] = np.repeat(["a", "b", "c"], [275, 290, 275])
    frame["time"] = pd.Series(steps).groupby(frame.machine).cumsum().round(2)
    for start in rng.integers(len(frame), size=3):
        frame.loc[start : start + 9, "label"] = None
    return frame


def ends_by_hand(frame, length, hop):
    ends, start = [], 0
    for row in range(len(frame)):
        before = frame.iloc[max(row - 1, 0)]
        if frame.machine[row] != before.machine or frame.time[row] - before.time > 0.015:
            start = row
        if row - start + 1 >= length and (row - start + 1 - length) % hop == 0:
            ends.append(row)
    return ends


@pytest.mark.parametrize(("length", "hop", "chunk"), [(16, 5, 7), (8, 20, 100), (2, 1, 1000)])
def test_no_window_crosses_a_break_in_training_or_in_prediction(
    tmp_path, monkeypatch, length, hop, chunk
):
    frame = broken_log(length)
    ends = ends_by_hand(frame, length, hop)
    own = {end: frame[end + 1 - length : end + 1] for end in ends}
    train, test = read(tmp_path, frame, test=frame, window=length, hop=hop, group="machine")
    pure = [end for end, rows in own.items() if rows.label.eq(rows.label.iloc[0]).all()]
    assert len(pure) < len(ends)
    for found in (train, test):
        assert found.row.tolist() == pure
        assert found.labels.tolist() == frame.label[pure].tolist()
        assert (found.values == [own[end][["ax", "az"]].to_numpy().ravel() for end in pure]).all()

    monkeypatch.setattr(sheet, "_CHUNK_CELLS", 5 * chunk)
    form = scaled_format(train, 8)
    streamed = Dataset.joined(list(stream_of(form, sheet.Sheet.of("log", frame)).chunks))
    assert streamed.row.tolist() == ends
    assert (streamed[np.isin(ends, pure)].inputs(form) == train.inputs(form)).all()


def test_no_instant_is_on_both_sides_of_a_split(tmp_path):
    train, test = read(tmp_path, log(runs=30), hop=3)
    assert set(test.labels) == set(train.labels)
    folds = [*validation_folds(train, 0), *cross_folds(train, 0, 4)]
    sides = [(train.row, test.row), *((train.row[a], train.row[b]) for a, b in folds)]
    for kept, held in sides:
        assert np.abs(kept[:, None] - held).min() >= 16


def test_a_quantity_is_the_last_instants_and_an_anomaly_is_any_instants(tmp_path):
    frame = log().assign(label=np.random.default_rng(0).integers(9, size=1800))
    train, _ = read(tmp_path, frame, "ordered")
    assert (train.truth[:, 0] == frame.label[train.row]).all()
    odd = frame.assign(label=(frame.index == 100).astype(int))
    _, test = read(tmp_path, frame.drop(columns="label"), "normal", test=odd, hop=1)
    assert test.row[test.truth[:, 0] == 1].tolist() == list(range(100, 116))


def test_an_incomplete_row_is_a_break_and_a_stated_label_is_none(tmp_path):
    frame = log().drop(columns="time").astype({"ax": float})
    frame.loc[50, "ax"] = None
    with pytest.raises(InputError, match="row 52, column 'ax': the value is missing"):
        read(tmp_path, frame)
    train, _ = read(tmp_path, frame, hop=1, drop_incomplete=True, missing="label=<b>loose")
    assert set(range(49, 67)) & set(train.row) == {49, 66}
    assert len(train.targets[0].categories) == 2


@pytest.mark.parametrize(
    "time",
    [
        lambda n: np.rint(n * 10 / 3),
        lambda n: n + np.random.default_rng(0).uniform(-0.2, 0.2, len(n)),
        lambda n: pd.Timestamp("2026-03-01") + pd.to_timedelta(n * 20, "ms"),
    ],
)
def test_rounding_jitter_and_dates_make_no_gaps(tmp_path, time):
    frame = log()
    plain, _ = read(tmp_path, frame.drop(columns="time"))
    found, _ = read(tmp_path, frame.assign(time=time(np.arange(len(frame)))))
    assert found.window.time == "time"
    assert found.row.tolist() == plain.row.tolist()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t.mask(t.index == 300, 1.0), {}, r"log.csv, row 302, .* runs backwards"),
        (lambda t: t.mask(t.index == 300, 2.99), {}, r"row 302, .* stands still"),
        (lambda t: t.mask(t > 12, 2 * t - 12), {}, r"row 1203, .* 0.02 apart, .* 0.01. Resample"),
        (lambda t: t.mask(t > 12, t / 2 + 6), {}, r"row 1203, .* 0.005 apart"),
        (lambda t: t, {"test": log().eval("time = 1000 * time")}, r"test.csv, row 3, .* 10 apart"),
        (lambda t: t, {"window": 2000}, "no 2,000 rows follow one another"),
        (lambda t: t, {"window": 300}, "no window .* has one label throughout"),
        (lambda t: t, {"split": "random"}, "--split does not apply to a recording"),
        (lambda t: t, {"window": None, "hop": 4}, "--hop does not apply"),
    ],
)
def test_a_bad_recording_is_refused_with_its_cause(tmp_path, change, options, message):
    frame = log()
    with pytest.raises(InputError, match=message):
        read(tmp_path, frame.assign(time=change(frame.time)), **options)


def test_a_clock_that_training_ignores_is_ignored_in_prediction(tmp_path):
    train, _ = read(tmp_path, log().round({"time": 0}), ignore="time")
    chunks = samples_for(scaled_format(train, 8), str(tmp_path / "log.csv")).chunks
    assert sum(map(len, chunks)) == (1800 - 16) // 8 + 1


def test_a_class_that_is_shorter_than_a_window_is_refused(tmp_path):
    frame = log()
    frame.loc[20:25, "label"] = "knock"
    with pytest.raises(InputError, match="wholly in 'knock'"):
        read(tmp_path, frame)


def test_windows_take_memory_that_follows_the_recording(monkeypatch):
    monkeypatch.setattr(windows, "_FREE_VALUES", 0)
    instants = Dataset(
        columns=(Column(name="x"),),
        values=np.arange(10_000.0)[:, None],
        truth=np.zeros((10_000, 1)),
        window=Sliding(length=500, hop=1),
        row=np.arange(10_000),
        age=np.arange(10_000),
    )
    found = windows.labelled_windows("log", instants, "ordered")
    assert 0.9 < found.values.nbytes / instants.values.nbytes <= 1.03
    assert found.row[-1] > 9_700


def write_clips(folder, suffix=".wav", count=12):
    rng = np.random.default_rng(0)
    for label, tone in {"low": 0.05, "high": 0.3}.items():
        (folder / label).mkdir(parents=True)
        for number in range(count):
            sound, path = hum(20 + 10 * number, tone, rng), folder / label / f"{number:02}{suffix}"
            if suffix == ".wav":
                wavfile.write(path, 8000, sound.astype(np.int16))
            else:
                pd.DataFrame({"time": np.arange(len(sound)) / 8000, "x": sound}).to_csv(
                    path, index=False
                )
    return str(folder)


def clips(folder, **options):
    return load(folder, Request(targets_are="classes", **{"window": 64} | options), seed=0)


def test_wav_and_csv_clips_give_the_same_windows_and_each_stays_on_one_side(tmp_path):
    sound, table = (clips(write_clips(tmp_path / each, f".{each}")) for each in ("wav", "csv"))
    for first, second in zip(sound, table, strict=True):
        assert (first.values == second.values).all()
        assert (first.labels == second.labels).all()
    assert not set(sound.train.group) & set(sound.test.group)
    assert len(set(sound.train.group) | set(sound.test.group)) == 24

    form, path = scaled_format(sound.train, 8), tmp_path / "wav/low/00.wav"
    (found,), short = samples_for(form, str(path)).chunks, wavfile.read(path)[1]
    assert (found.values[0, 22:42] == short).all()
    assert (found.row.tolist(), found.files.tolist()) == ([19], ["00.wav"])
    for deeper in (short.astype(np.int32) << 16, (short / 32768).astype(np.float32)):
        wavfile.write(path, 8000, deeper)
        assert (next(samples_for(form, str(path)).chunks).values == found.values).all()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: wavfile.write(path, 16_000, np.ones(99, np.int16)), "16,000 samples a sec"),
        (lambda path: wavfile.write(path, 8000, np.ones((99, 2), np.int16)), "channels 'x0'"),
        (lambda path: wavfile.write(path, 8000, np.ones(0, np.int16)), "holds no sound"),
        (lambda path: path.write_bytes(path.read_bytes()[:70]), "cannot be read as WAV"),
        (lambda path: path.write_bytes(path.read_bytes()[:30]), "cannot be read as WAV"),
        (lambda path: path.write_bytes(b""), "cannot be read as WAV"),
    ],
)
def test_a_bad_clip_is_refused_by_name(tmp_path, spoil, message):
    folder = write_clips(tmp_path, count=3)
    spoil(tmp_path / "low/01.wav")
    with pytest.raises(InputError, match=f"low/01.wav.*{message}"):
        clips(folder)


def test_clips_need_a_window(tmp_path):
    with pytest.raises(InputError, match="Say with --window"):
        clips(write_clips(tmp_path, count=1), window=None)
