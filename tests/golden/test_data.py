import gzip

import numpy as np
import pytest

from shiftpair_golden.data.idx import read_idx
from shiftpair_golden.data.loading import load
from shiftpair_golden.data.request import Request
from shiftpair_golden.data.sources import Source
from shiftpair_golden.data.splitting import split
from shiftpair_golden.errors import InputError
from tests.support.files import grey, idx_bytes

SMALL = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)


def test_the_embedded_set_is_all_of_mnist(mnist):
    assert (len(mnist.train), len(mnist.test)) == (60_000, 10_000)
    assert mnist.test.labels.astype(int)[:10].tolist() == [7, 2, 1, 0, 4, 1, 4, 9, 5, 9]
    counts = [980, 1135, 1032, 1010, 982, 892, 958, 1028, 974, 1009]
    assert np.bincount(mnist.test.labels.astype(int)).tolist() == counts
    assert mnist.test.values.sum() == 2_442_079


@pytest.mark.parametrize("wrap", [bytes, gzip.compress])
@pytest.mark.parametrize(("dtype", "code"), [("u1", 8), ("i2", 11), ("f8", 14)])
def test_idx_is_read_by_content_not_by_name(tmp_path, wrap, dtype, code):
    (tmp_path / "a.gz").write_bytes(wrap(idx_bytes(SMALL.astype(dtype), code)))
    assert (read_idx(tmp_path / "a.gz") == SMALL).all()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"a,b\n1,2\n", "holds a table, and this model reads images"),
        (b"\0\0\7\1", "not an IDX file"),
        (idx_bytes(SMALL)[:9], "ends inside the header"),
        (idx_bytes(SMALL)[:-1], "only 23 follow"),
        (idx_bytes(SMALL) + b"x", "more follow"),
        (gzip.compress(idx_bytes(SMALL), mtime=0)[:-12], "damaged gzip"),
        (b"\0\0\x08\x03" + b"\xff" * 12, "may hold 1 to"),
        (idx_bytes(SMALL[:0]), "may hold 1 to"),
        (idx_bytes(SMALL.ravel()), "file of labels"),
        (idx_bytes(SMALL), "no ink"),
        (idx_bytes(SMALL.astype("i2") * 100, 11), "from 0 to 2300"),
        (idx_bytes(np.full((1, 2, 2), np.nan), 14), "from nan"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "bad").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        Source(str(tmp_path / "bad")).test_digits()


@pytest.mark.parametrize(
    "save",
    [
        lambda images: idx_bytes(255 - images),
        lambda images: idx_bytes(images // 255),
        lambda images: idx_bytes((images / 255).astype("f4"), 13),
    ],
    ids=["dark on light", "bits", "fractions"],
)
def test_other_grey_scales_give_the_same_digits(tmp_path, mnist, save):
    images = grey(mnist.test[:50])
    (tmp_path / "plain").write_bytes(idx_bytes(images))
    (tmp_path / "other").write_bytes(save(images))
    plain, other = (Source(str(tmp_path / name)).test_digits() for name in ("plain", "other"))
    assert (plain.values == other.values).all()
    assert (plain.values == mnist.test[:50].values).mean() > 0.98


def test_a_folder_laid_out_as_mnist_keeps_its_split_and_labels(tmp_path, mnist):
    for prefix, part in (("train", mnist.train[:9]), ("T10K", mnist.test[:4])):
        (tmp_path / f"{prefix}-images.idx3-ubyte").write_bytes(idx_bytes(grey(part)))
        (tmp_path / f"{prefix}-labels-idx1-ubyte").write_bytes(
            idx_bytes(part.labels.astype(np.uint8))
        )
    train, test = load(str(tmp_path), Request(pictures="ink"), seed=0)
    assert (len(train), test.truth[:, 0].tolist()) == (9, [7, 2, 1, 0])


def test_held_out_digits_are_seeded_and_not_trained_on(mnist):
    digits = mnist.train[:600]
    train, test = (set(map(bytes, part.values)) for part in split(digits, seed=3))
    assert (len(train), len(test), train & test) == (500, 100, set())
    first, again, other = (split(digits, seed).test.to_bytes() for seed in (3, 3, 4))
    assert first == again != other
