import hashlib

import numpy as np
import pytest
from PIL import Image

from shiftpair_golden.nist.distort import Handwriting, bend, rotate
from shiftpair_golden.nist.karhunen_loeve import KarhunenLoeve
from shiftpair_golden.nist.normalise import normalise
from shiftpair_golden.nist.raster import box_and_scale

# Of the packed bits that NIST's own morphology and shear routines give for the test digits.
NIST_SHA256 = "3051b5c02dc6c2b1e8c2b5559193f141bb6b554a36126f56c9ce1be815fcc3a5"


def test_normalising_equals_nists_own_routines_on_every_test_digit(mnist):
    assert hashlib.sha256(np.packbits(normalise(mnist.test.rasters))).hexdigest() == NIST_SHA256


def test_scaling_a_set_equals_scaling_each_image(rng):
    images = np.zeros((60, 45, 37), np.uint8)
    for image in images:
        top, left = rng.integers(0, 20, 2)
        patch = image[top : top + rng.integers(1, 26), left : left + rng.integers(1, 18)]
        patch[...] = rng.integers(100, 256, patch.shape)
        patch[0, 0] = 255
    for image, scaled in zip(images, box_and_scale(images), strict=True):
        box = Image.fromarray(image >= 128).getbbox()
        alone = Image.fromarray(image).crop(box).resize((20, 32), Image.Resampling.BILINEAR)
        assert (scaled == (np.asarray(alone) >= 128)).all()


def test_blank_stays_blank_and_full_is_eroded_twice():
    assert not normalise(box_and_scale(np.full((1, 9, 9), 127, np.uint8))).any()
    expected = np.zeros((32, 32), bool)
    expected[2:30, 8:24] = True
    assert (normalise(np.ones((1, 32, 20), bool))[0] == expected).all()


def test_the_transform_gives_uncorrelated_coefficients_of_falling_variance(mnist):
    images = normalise(mnist.train[:5000].rasters)
    transform = KarhunenLoeve.fit(images, 64)
    coefficients = transform.coefficients(images)
    covariance = np.cov(coefficients.T, bias=True)
    singular = np.linalg.svd(images.reshape(5000, -1) - transform.mean, compute_uv=False)
    assert covariance == pytest.approx(np.diag(singular[:64] ** 2 / 5000), abs=1e-3)
    assert (transform.rebuild(coefficients) == images.reshape(5000, -1)).mean() > 0.95


def test_wrong_bits_counts_pixels_that_cross_one_half():
    transform = KarhunenLoeve(mean=np.zeros(4), basis=np.eye(4)[:, :2])
    truth = np.array([[1.0, 0.0], [1.0, 1.0]])
    assert transform.wrong_bits_pct(np.array([[0.6, 0.4], [0.4, 9.0]]), truth).tolist() == [0, 25]


def test_distortion_moves_some_ink_and_none_at_no_strength(mnist, rng):
    rasters = mnist.test[:500].rasters
    assert (bend(rasters, rng, 0) == rasters).all()
    assert 0.02 < (bend(rasters, rng, 0.035) != rasters).mean() < 0.15


def test_another_hand_writes_a_like_digit_in_a_full_box(mnist, rng):
    rasters = mnist.test[:500].rasters
    assert (Handwriting()(rasters, rng) != rasters).mean() < 0.02
    other = Handwriting(rotation=0.1, shear=0.1, ripple=0.03, boldness=0.1)(rasters, rng)
    assert 0.05 < (other != rasters).mean() < 0.2
    assert (other[:, :2].any(axis=(1, 2)) & other[:, :, -2:].any(axis=(1, 2))).mean() > 0.95


def test_rotation_is_anticlockwise_about_the_centre(mnist):
    images = normalise(mnist.test[:5].rasters)
    assert (rotate(images, 90) == np.rot90(images, axes=(1, 2))).all()
    assert not rotate(np.ones((1, 32, 32), bool), 45)[0, 0, 0]
