import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from ibt_core.config import UP_AXES, Preparation
from ibt_core.errors import IbtError
from ibt_core.geometry import transfer
from ibt_core.geometry.frame import axis_vector, upright_axes
from ibt_core.geometry.prepare import prepare_scan
from ibt_core.geometry.sampling import even_sample
from ibt_core.synthetic import make_shape

UTM = np.array([5e5, 5.4e6, 300])


def moved(xyz):
    return xyz @ Rotation.random(random_state=3).as_matrix().T * 1000 + UTM


def sheet(count, seed=0):
    """A bent, lopsided sheet with evenly spread points; x runs from 0 to 2."""
    x, y = np.random.default_rng(seed).random((2, count)) * [[2], [1]]
    return np.stack([x, y + 0.05 * x**2, 0.2 * y**2], 1)


def seen(xyz, **options):
    prepared = prepare_scan(xyz, Preparation(), **options)
    return prepared.points[prepared.sample(1024)]


@pytest.mark.parametrize("count", [3000, 90_000])
def test_pose_units_order_and_invalid_rows_leave_the_sample_as_it_is(count):
    xyz = sheet(count)
    spoilt = np.concatenate(
        [moved(xyz), [[np.nan, 0, 0], [np.inf, -np.inf, 1], [1e308, 0, 0]], np.zeros((count, 3))]
    )
    expected = seen(xyz)
    assert np.abs(seen(np.random.default_rng(0).permutation(spoilt)) - expected).max() < 2e-5
    assert np.abs(seen(xyz * 1e-150) - expected).max() < 2e-5
    assert 0.95 < np.linalg.norm(expected, axis=1).max() <= 1.0001
    assert np.all(np.diff(expected.var(0)) < 0)


def test_repeated_points_count_once():
    xyz = sheet(3000)
    assert np.array_equal(seen(np.concatenate([xyz, xyz[:500].repeat(100, 0)])), seen(xyz))


@pytest.mark.parametrize(("sparse", "dense"), [(1500, 9000), (3000, 150_000)])
def test_uneven_density_is_evened_out(sparse, dense):
    crowd = sheet(4 * dense, 1)
    xyz = np.concatenate([sheet(sparse), crowd[crowd[:, 0] < 0.5]])
    prepared = prepare_scan(xyz, Preparation())
    x = xyz[prepared.rows[prepared.sample(512)], 0]
    assert np.abs(np.histogram(x, 4, (0, 2))[0] / 512 - 0.25).max() < 0.07
    assert abs(prepared.frame.origin[0] - 1) < 0.1


@pytest.mark.parametrize("count", [2500, 60_000])
def test_dust_and_far_clumps_are_set_aside(count):
    rng, xyz = np.random.default_rng(0), sheet(count)
    dust, clump = rng.uniform(-3, 5, (count // 40, 3)), rng.normal(40, 0.01, (count // 50, 3))
    prepared = prepare_scan(np.concatenate([xyz, dust, clump]), Preparation())
    assert cKDTree(xyz).query(prepared.frame.undo(prepared.points))[0].max() < 0.2
    assert prepared.frame.scale == pytest.approx(prepare_scan(xyz, Preparation()).frame.scale, rel=0.1)


def test_a_cord_and_the_canopy_on_it_are_no_strays():
    rng = np.random.default_rng(0)
    shade = rng.normal(size=(2000, 3))
    shade *= 0.25 / np.linalg.norm(shade, axis=1, keepdims=True)
    cord = np.linspace([0, 0.3, 0], [0, 1.2, 0], 16) + rng.normal(0, 0.002, (16, 3))
    lamp = np.concatenate([shade, cord, rng.normal([0, 1.25, 0], [0.03, 0.003, 0.03], (40, 3))])
    prepared = prepare_scan(lamp, Preparation())
    assert np.isin(np.arange(2000, 2016), prepared.rows).mean() > 0.75
    assert np.isin(np.arange(2016, 2056), prepared.rows).mean() > 0.9
    assert np.abs(prepared.frame.origin - lamp.mean(0)).max() < 0.01


def test_a_mesh_is_sampled_by_area_whatever_its_order_and_pose():
    vertices = np.array([[0, 0, 0], [3, 0, 0], [0.5, 2, 0], [0.2, 0, 1.0], [np.nan, 0, 0]])
    faces = np.array([[0, 1, 2], [0, 1, 3], [0, 1, 4]])
    prepared = prepare_scan(vertices, Preparation(), faces=faces)
    points = prepared.frame.undo(prepared.points[prepared.sample(1024)])
    assert np.abs(points[:, 1:]).min(1).max() < 1e-4
    assert (np.abs(points[:, 2]) < 1e-4).mean() == pytest.approx(2 / 3, abs=0.02)
    assert (
        np.abs(seen(moved(vertices)[::-1], faces=4 - faces[::-1, ::-1]) - seen(vertices, faces=faces)).max()
        < 2e-5
    )
    with pytest.raises(IbtError, match="names a vertex"):
        seen(vertices, faces=faces + 1)


def test_faces_that_are_not_the_scan_are_ignored():
    xyz = sheet(500)
    for faces in (np.array([[0, 1, 2]]), np.arange(500).repeat(3).reshape(-1, 3), np.empty((0, 3), int)):
        assert np.array_equal(seen(xyz, faces=faces), seen(xyz))


@pytest.mark.parametrize("scan_up", UP_AXES)
@pytest.mark.parametrize("model_up", ["y", "z"])
def test_upright_axes_rotate_one_up_onto_the_other(scan_up, model_up):
    axes = upright_axes(scan_up.upper(), model_up)
    assert np.array_equal(axes @ axis_vector(scan_up), axis_vector(model_up))
    assert np.linalg.det(axes) == pytest.approx(1)


@given(st.lists(st.floats(1e-9, 1e9), min_size=1, max_size=80), st.integers(1, 40), st.floats(0, 1))
def test_an_even_sample_has_the_right_number_of_distinct_points(weights, count, phase):
    places = even_sample(np.array(weights), count, phase)
    assert len(set(places)) == len(places) == min(count, len(weights))
    assert 0 <= places.min() <= places.max() < len(weights)


def test_votes_see_different_points():
    prepared = prepare_scan(make_shape("table", 0, 2700).xyz, Preparation())
    assert len({*prepared.sample(1024, 0, 2), *prepared.sample(1024, 1, 2)}) > 2000


@pytest.mark.parametrize(("most_sites", "tolerance"), [(60_000, 1e-9), (40_000, 0.005), (3000, 0.02)])
def test_each_point_gets_a_site_beside_it(monkeypatch, most_sites, tolerance):
    monkeypatch.setattr(transfer, "_MOST_SITES", most_sites)
    xyz = moved(sheet(50_000))
    xyz[7], xyz[8, 1], xyz[9] = np.nan, np.inf, 1e308
    frame = prepare_scan(xyz[:3000], Preparation()).frame
    sites = transfer.find_sites(xyz, frame)
    assert len(sites.points) <= most_sites
    assert np.flatnonzero(sites.of_row < 0).tolist() == [7, 8]
    assert np.abs(sites.points[sites.of_row[10:]] - frame.apply(xyz[10:])).max() < tolerance
    assert sites.spread(np.ones(len(sites.points)), -5)[6:10].tolist() == [1, -5, -5, 1]
