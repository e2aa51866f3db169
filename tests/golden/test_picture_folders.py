"""No picture is skipped or misread in silence."""

import numpy as np
import pytest
from PIL import Image

from shiftpair_golden.data.loading import load
from shiftpair_golden.data.picture_files import open_picture
from shiftpair_golden.data.request import Request
from shiftpair_golden.data.splitting import validation_folds
from shiftpair_golden.errors import InputError

RAMP = np.arange(64, dtype=np.uint8).reshape(8, 8) * 4


def save(folder, count, suffix=".png", **options):
    for label in ("cat", "dog"):
        (folder / label).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            pixels = np.random.default_rng([number, ord(label[0])]).permutation(RAMP)
            Image.fromarray(pixels).save(folder / label / f"{number}{suffix}", **options)


def loaded(folder):
    return load(str(folder), Request(targets_are="classes", pictures="pixels"), 0)


@pytest.mark.parametrize("name", ["val", "Valid", "validation", "test"])
def test_a_second_folder_beside_train_is_the_test_part(tmp_path, name):
    save(tmp_path / "train", 5)
    save(tmp_path / name, 2)
    train, test = loaded(tmp_path)
    assert (train.targets[0].categories, len(train), len(test)) == (("cat", "dog"), 10, 4)


def test_beside_a_test_part_val_chooses_the_settings(tmp_path):
    for name, count in (("train", 5), ("val", 3), ("test", 2)):
        save(tmp_path / name, count)
    train, test = loaded(tmp_path)
    (fold,) = validation_folds(train, 0)
    assert (sorted(fold.validation), len(fold.train), len(test)) == ([*range(10, 16)], 10, 4)
    save(tmp_path / "more", 1)
    with pytest.raises(InputError, match="pictures in no split: 'more'"):
        loaded(tmp_path)


def test_arrays_named_val_are_a_part_too(tmp_path, rng):
    x = rng.normal(size=(30, 2))
    np.savez(tmp_path / "t.npz", x_train=x[:20], y_train=x[:20, 0], x_val=x[20:], y_val=x[20:, 0])
    assert list(map(len, load(str(tmp_path / "t.npz"), Request(), 0))) == [20, 10]
    np.savez(tmp_path / "t.npz", xtrain=x[:20], ytrain=x[:20, 0], xval=x[20:], yval=x[20:, 0])
    assert list(map(len, load(str(tmp_path / "t.npz"), Request(), 0))) == [20, 10]


def test_arrays_whose_names_only_hold_those_of_parts_are_columns(tmp_path, rng):
    names = ["strain", "interval", "value", "latest"]
    np.savez(tmp_path / "t.npz", **{name: rng.normal(size=30) for name in names})
    train, _ = load(str(tmp_path / "t.npz"), Request(target="strain"), 0)
    assert [column.name for column in train.columns] == names[1:]


def test_train_is_a_class_among_other_vehicles(tmp_path):
    save(tmp_path, 6)
    (tmp_path / "dog").rename(tmp_path / "train")
    assert loaded(tmp_path).train.targets[0].categories == ("cat", "train")


def test_whatever_pillow_opens_is_a_picture_and_other_files_are_listed(tmp_path):
    for suffix, form in ((".jfif", "JPEG"), (".tga", "TGA"), ("", "PNG")):
        save(tmp_path, 2, suffix, format=form)
    (tmp_path / "cat/notes.txt").write_text("BMI,age\n")
    train, test = loaded(tmp_path)
    assert (len(train) + len(test), train.left_out) == (12, {"cat/notes.txt": "it is no picture"})


@pytest.mark.parametrize("name", ["damaged.jfif", "phone.HEIC"])
def test_a_picture_that_cannot_be_opened_stops_the_run(tmp_path, name):
    save(tmp_path, 6)
    (tmp_path / "cat" / name).write_bytes(b"not much")
    with pytest.raises(InputError, match=f"{name} cannot be read as a picture"):
        loaded(tmp_path)


def test_deep_pixels_are_scaled_or_refused(tmp_path):
    def reopened(pixels, **options):
        Image.fromarray(pixels).save(tmp_path / "a.tif", **options)
        return np.asarray(open_picture(tmp_path / "a.tif"))

    assert (reopened(RAMP / np.float32(255)) == RAMP).all()
    assert (reopened(RAMP * np.uint16(257)) == RAMP).all()
    for pixels in (RAMP * np.float32(10), RAMP.astype(np.int32)):
        with pytest.raises(InputError, match="nothing says what white is"):
            reopened(pixels)
    with pytest.raises(InputError, match="several frames"):
        reopened(RAMP, save_all=True, append_images=[Image.fromarray(RAMP)])
