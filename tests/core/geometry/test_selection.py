import numpy as np
import pytest

from ibt_core.geometry.growth import Growth
from ibt_core.geometry.projection import inside_box, pick, pixel_size, project
from ibt_core.geometry.selection import Screen

SIZE = (800, 600)
EVERYWHERE = [(0, 0), (800, 0), (800, 600), (0, 600)]


def camera(tilt=0.0, parallel=False):
    """Looks down -z from 5 away, at a scene turned by `tilt` degrees about x."""
    cos, sin = np.cos(np.radians(tilt)), np.sin(np.radians(tilt))
    view = np.array([[1, 0, 0, 0], [0, cos, -sin, 0], [0, sin, cos, -5], [0, 0, 0, 1]])
    if parallel:
        return np.diag([0.6, 0.8, -0.1, 1]) @ view
    return np.array([[3, 0, 0, 0], [0, 4, 0, 0], [0, 0, -1.2, -2.2], [0, 0, -1, 0]]) @ view


def sheet(count, z=0.0, seed=0, grid=False):
    """Points on the square from -1 to 1; they are 2 / sqrt(count) apart."""
    xy = np.random.default_rng(seed).uniform(-1, 1, (count, 2))
    if grid:
        side = np.linspace(-1, 1, round(count**0.5)) + seed * 0.017
        xy = np.stack(np.meshgrid(side, side), -1).reshape(-1, 2)
    return np.column_stack([xy, np.full(len(xy), z)]).astype(np.float32)


def test_projection_gives_pixels_from_the_top_left_and_true_depths():
    x, y, depth = project(np.array([[0, 0, 0], [1, 1, 0], [0, 0, -2], [0, 0, 9]]), camera(), SIZE)
    assert np.allclose(x[:2], [400, 640]) and np.allclose(y[:2], [300, 60])
    assert depth[2] - depth[0] == pytest.approx(2, abs=1e-5)
    assert np.isnan(x[3])
    assert pixel_size(depth[0], camera(), SIZE) == pytest.approx(1 / 240)


def test_pick_takes_the_front_point_and_skips_hidden_and_missing_ones():
    points = np.array([[0, 0, -1], [0.01, 0, 1], [np.nan] * 3], np.float32)
    assert pick(points, camera(), SIZE, 400, 300) == 1
    assert pick(points, camera(), SIZE, 400, 300, shown=np.array([True, False, True])) == 0
    assert pick(points, camera(), SIZE, 100, 100) is None


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize("tilt", [0, 35])
@pytest.mark.parametrize(("count", "grid"), [(900, True), (900, False), (6400, False)])
def test_visible_only_takes_the_front_of_two_close_sparse_sheets(count, grid, tilt, parallel):
    spacing = 2 / count**0.5
    points = np.concatenate([sheet(count, grid=grid), sheet(count, -1.5 * spacing, seed=1, grid=grid)])
    screen = Screen(points, camera(tilt, parallel), SIZE, spacing)
    middle = [(240, 170), (560, 170), (560, 430), (240, 430)]
    both, seen = screen.polygon(middle, through=True), screen.polygon(middle, through=False)
    assert (both >= count).sum() > count / 4
    assert np.array_equal(seen[seen < count], both[both < count])
    assert (seen >= count).sum() <= (0.02 * len(seen) if tilt and not grid else 0)


@pytest.mark.parametrize("count", [1500, 300_000])
def test_a_steep_slope_and_a_valley_do_not_hide_themselves(count):
    slope = Screen(sheet(count), camera(70), SIZE, 2 / count**0.5)
    assert len(slope.polygon(EVERYWHERE, through=False)) > 0.995 * count
    valley = sheet(count) * 0.8
    valley[:, 2] = np.abs(valley[:, 0])
    assert (
        len(Screen(valley, camera(), SIZE, 1.9 / count**0.5).polygon(EVERYWHERE, through=False))
        > 0.99 * count
    )


def test_what_is_not_shown_is_not_selected_and_hides_nothing():
    points = np.concatenate([sheet(900), sheet(900, -0.5, seed=1), [[np.nan] * 3]])
    shown = inside_box(points, np.array([-2, -2, -1]), np.array([2, 2, -0.2]))
    seen = Screen(points, camera(), SIZE, 0.067, shown).polygon(EVERYWHERE, through=False)
    assert np.array_equal(seen, np.arange(900, 1800))


@pytest.mark.parametrize("through", [False, True])
def test_a_small_cut_selects_as_if_it_were_the_whole_scan(through):
    points = np.random.default_rng(0).uniform(-1, 1, (20_000, 3)).astype(np.float32)
    rows = np.flatnonzero(shown := np.abs(points).max(1) < 0.4)
    cut, alone = Screen(points, camera(), SIZE, 0.05, shown), Screen(points[rows], camera(), SIZE, 0.05)
    for select in (
        lambda screen: screen.polygon([(0, 0), (800, 0), (0, 600)], through=through),
        lambda screen: screen.brush([(380, 300), (420, 300)], 20, through=through),
    ):
        assert len(select(cut)) and np.array_equal(select(cut), rows[select(alone)])


def test_the_brush_stays_on_the_surface_under_it():
    near = sheet(5000)
    near = near[near[:, 0] < 0]
    points = np.concatenate([near, sheet(20_000, -2, seed=1)])
    screen = Screen(points, camera(), SIZE, 0.03)
    x, y, _ = project(points, camera(), SIZE)
    away = np.hypot(x - 380, y - 300)
    ball = screen.brush([(380, 300)], 50, through=False)
    assert ball.max() < len(near)
    assert set(np.flatnonzero(away[: len(near)] < 48)) <= set(ball) <= set(np.flatnonzero(away < 52))
    assert set(np.flatnonzero(away < 48)) <= set(screen.brush([(380, 300)], 50, through=True))


@pytest.mark.parametrize("count", [3000, 70_000])
def test_growth_stops_at_a_crease_and_at_a_gap(count):
    floor, wall = sheet(count), sheet(count, seed=1)[:, [2, 1, 0]] + np.float32([1, 0, 1])
    points = np.concatenate([floor, wall, sheet(count // 3, -0.5, seed=2)])
    growth, seed = Growth(points), int(np.linalg.norm(floor, axis=1).argmin())
    along = growth.distances(seed, 20)
    assert np.isfinite(along[:count]).mean() > 0.95
    assert np.isfinite(along[count:]).mean() < 0.02
    assert np.median(along[:count] / np.linalg.norm(floor, axis=1)) == pytest.approx(1.05, abs=0.1)
    whole = np.isfinite(growth.distances(seed, 90))
    assert whole[: 2 * count].mean() > 0.995 and not whole[2 * count :].any()
