import numpy as np
import pytest
from matplotlib.path import Path
from scipy.stats import kstest

from eitrbf import InputError, Mesh, ring_mesh
from eitrbf.phantoms.inclusions import ANGLE, CONDUCTIVITY, SIDES, A, B, PhantomFamily, X, Y
from eitrbf.phantoms.painting import paint

RNG = np.random.default_rng


def test_circles_follow_the_papers_rules():
    phantoms = PhantomFamily().draw(np.full(3000, 2), RNG(0))
    radii, centres = phantoms[..., A], phantoms[..., [X, Y]]
    assert kstest(radii.ravel(), "uniform", (0.1, 0.15)).pvalue > 0.01
    assert kstest(phantoms[..., CONDUCTIVITY].ravel(), "uniform", (10, 10)).pvalue > 0.01
    assert (np.linalg.norm(centres, axis=2) + radii <= 0.95).all()
    assert (np.linalg.norm(centres[:, 0] - centres[:, 1], axis=1) >= radii.sum(axis=1)).all()


def test_centres_are_uniform_over_the_area():
    single = PhantomFamily().draw(np.ones(3000, int), RNG(1))[:, 0]
    assert (
        kstest((single[:, X] ** 2 + single[:, Y] ** 2) / (0.95 - single[:, A]) ** 2, "uniform").pvalue > 0.01
    )


def test_inclusions_that_cannot_fit_are_refused():
    with pytest.raises(InputError, match="do not fit"):
        PhantomFamily(radius=(0.6, 0.7)).draw(np.array([3]), RNG(0))


@pytest.mark.parametrize("rings", [2, 12])
def test_painting_keeps_each_shapes_area(rings):
    family = PhantomFamily(["circle", "ellipse", "polygon"], resistive=0.5, clearance=0.1)
    phantoms, mesh = family.draw(np.full(200, 2), RNG(2)), ring_mesh(rings)
    sides = phantoms[..., SIDES]
    unit_areas = np.where(sides > 0, sides / 2 * np.sin(2 * np.pi / np.maximum(sides, 1)), np.pi)
    expected = unit_areas * phantoms[..., A] * phantoms[..., B] * (phantoms[..., CONDUCTIVITY] - 1)
    np.testing.assert_allclose((paint(phantoms, mesh) - 1) @ mesh.areas, expected.sum(axis=1), atol=1e-12)


@pytest.mark.parametrize("sides", [0, 3, 5])
def test_painting_agrees_with_counting_points(sides):
    mesh, inclusion = ring_mesh(4), np.array([0.2, -0.1, 0.5, 0.25, 0.7, sides, 2.0])
    corners = np.exp(2j * np.pi * np.arange(sides or 500) / (sides or 500))
    outline = (0.5 * corners.real + 0.25j * corners.imag) * np.exp(1j * inclusion[ANGLE]) + 0.2 - 0.1j
    points = RNG(3).dirichlet(np.ones(3), 4000) @ mesh.corners
    inside = Path(np.column_stack([outline.real, outline.imag])).contains_points(points.reshape(-1, 2))
    np.testing.assert_allclose(
        paint(inclusion[None, None], mesh)[0] - 1, inside.reshape(64, -1).mean(axis=1), atol=0.03
    )


def test_a_circle_inside_one_triangle():
    mesh = Mesh([[-1, -1], [1, -1], [0, 1]], [[0, 1, 2]])
    assert paint(np.array([[[0, 0, 0.1, 0.1, 0, 0, 3.0]]]), mesh)[0] == pytest.approx(1 + np.pi * 0.01)
