"""The pieces of one step: batches, augmentation, the loss, Muon, and the first weights."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional

from ibt_core.config import ModelCard, Preparation
from ibt_core.datasets import open_dataset
from ibt_core.geometry.frame import upright_axes
from ibt_core.io import write_cloud
from ibt_core.nn import load_network
from ibt_core.parts import Category
from ibt_core.progress import no_progress
from ibt_core.ranks import Ranks
from ibt_core.runs.plan import network_config, preparation
from ibt_core.runs.settings import Settings
from ibt_core.synthetic import make_shape
from ibt_core.training.augmentation import augment
from ibt_core.training.bank import checkpoint_bank
from ibt_core.training.batches import Batch, Batches
from ibt_core.training.examples import read_examples
from ibt_core.training.losses import parts_loss
from ibt_core.training.optimisers import Muon, learning_rate
from ibt_core.training.start import starting_network

PLAIN = Settings(epochs=1, points=64, k=8, batch_size=6, stretch=1.0, views=0, cuts=0, noise=0, strays=0)


def examples_of(folder, settings=PLAIN):
    dataset = open_dataset(folder)
    return list(
        read_examples(dataset, dataset.scans, preparation(settings), Ranks(), no_progress)[1].values()
    )


def test_each_epoch_holds_each_scan_once_shared_between_processes(plants):
    # The up vector is only a tag here, by which to know each scan again.
    examples = [replace(e, up=np.full(3, n, np.float32)) for n, e in enumerate(examples_of(plants))]
    ranks = [Batches(examples, replace(PLAIN, batch_size=2), Ranks(rank, 2)) for rank in (0, 1)]
    first, second = (
        [int(tag) for seen in steps for rank in ranks for tag in rank.at(seen).up[:, 0]]
        for steps in ((0, 4), (8, 12))
    )
    assert sorted(first) == sorted(second) == list(range(8))
    assert first != second


def test_rare_categories_are_drawn_more_often(plants):
    example = examples_of(plants)[0]
    examples = [replace(example, category=int(n >= 90)) for n in range(100)]
    batch = Batches(examples, replace(PLAIN, batch_size=100, balance=0.5), Ranks()).at(0)
    assert Counter(batch.category.tolist())[1] == pytest.approx(25, abs=4)


@pytest.mark.parametrize(("size", "distinct"), [(20, 20), (70, 64), (3000, 64)])
def test_scans_of_any_size_give_distinct_points_where_they_can(tmp_path, size, distinct):
    write_cloud(tmp_path / "scan.ply", make_shape("chair", points=size))
    batch = augment(Batches(examples_of(tmp_path), PLAIN, Ranks()).at(0), PLAIN)
    assert batch.xyz.shape == (6, 64, 3)
    assert {len(cloud.unique(dim=0)) for cloud in batch.xyz} == {distinct}


def test_a_tilt_turns_a_scan_and_its_up_together_by_no_more_than_asked(plants):
    settings = replace(PLAIN, orientation="aligned", mirror=False, batch_size=64)
    examples = [replace(e, up=np.float32([0, 0, 1])) for e in examples_of(plants, settings)]
    # Drawing a batch seeds torch, so both get the same points.
    plain, tilted = (
        augment(Batches(examples, settings, Ranks()).at(0), replace(settings, tilt=tilt)) for tilt in (0, 30)
    )
    turns = torch.linalg.lstsq(plain.xyz, tilted.xyz).solution
    torch.testing.assert_close(turns @ turns.mT, torch.eye(3).expand(64, 3, 3), atol=1e-3, rtol=0)
    torch.testing.assert_close(turns[:, 2], tilted.up, atol=1e-3, rtol=0)
    degrees = ((turns.diagonal(dim1=1, dim2=2).sum(1) - 1) / 2).clamp(max=1).acos().rad2deg()
    assert 25 < degrees.max() < 30.1


def test_a_meshs_surface_takes_the_labels_of_its_nearest_vertices(tmp_path):
    square = replace(
        make_shape("plant"),
        xyz=np.array([[0, 0, 0], [0, 1, 0], [4, 0, 0], [4, 1, 0.0]]),
        labels=np.array([0, 0, 1, 1], np.int32),
        faces=np.array([[0, 1, 2], [1, 3, 2]]),
    )
    write_cloud(tmp_path / "square.ply", square)
    (example,) = examples_of(tmp_path, replace(PLAIN, orientation="aligned"))
    clear = abs(example.points[:, 0]) > 0.02
    assert len(example.points) > 1000
    assert np.array_equal(example.labels[clear], example.points[clear, 0] > 0)


def tower():
    """Points whose label says whether they are in the upper half, with Z up."""
    torch.manual_seed(0)
    xyz = (torch.rand(32, 768, 3) - 0.5) * torch.tensor([0.6, 0.3, 1.2])
    return Batch(xyz, (xyz[:, :, 2] > 0).long(), torch.zeros(32), torch.tensor([0.0, 0, 1]).expand(32, 3))


@pytest.mark.parametrize("orientation", ["any", "upright", "aligned"])
def test_labels_and_the_up_vector_follow_the_points(orientation):
    settings = Settings(
        epochs=1, points=256, orientation=orientation, bend=0.1, views=0.5, cuts=0.5, strays=0.5
    )
    xyz, labels, _, up = augment(tower(), settings)
    height = (xyz * up[:, None]).sum(2)
    upper_half_is_up = (height * (labels == 1)).sum(1) > (height * (labels == 0)).sum(1) + 20
    assert upper_half_is_up.sum() >= 30, "all but a tower that is seen from one end"
    assert 0 < (labels == -1).float().mean() < 0.01
    assert xyz.norm(dim=2).amax(1).numpy() == pytest.approx(1, abs=0.05)
    spread = xyz.std(1)
    if orientation == "any":
        assert (spread.argmax(1) == 0).all()
        assert {round(value) for value in up[:, 0].tolist()} >= {-1, 1}
    else:
        assert torch.allclose(up, torch.tensor([0.0, 0, 1]))
        assert ((spread[:, 0] > spread[:, 1]).sum() > 26) == (orientation == "aligned")


def test_a_one_sided_view_keeps_one_side():
    batch = tower()
    ball = batch._replace(xyz=functional.normalize(torch.randn(32, 768, 3), dim=2))
    for views, round_all_over in ((0.0, True), (1.0, False)):
        radii = augment(ball, replace(PLAIN, points=256, views=views)).xyz.norm(dim=2)
        assert (radii.std(1).mean() < 0.07) == round_all_over


def test_the_loss_ignores_unlabelled_points_and_other_categories_parts():
    torch.manual_seed(0)
    logits, labels = torch.randn(1, 40, 7, requires_grad=True), torch.randint(-1, 3, (1, 40))
    own = torch.tensor([[False, False, True, True, True, False, False]])
    plain = functional.cross_entropy(logits[0, :, 2:5], labels[0], ignore_index=-1, label_smoothing=0.05)
    assert parts_loss(logits, labels, own, replace(PLAIN, iou_weight=0)).item() == pytest.approx(plain.item())
    parts_loss(logits, labels, own, PLAIN).backward()
    assert torch.equal(logits.grad[0] != 0, (labels[0, :, None] >= 0) & own)
    # Sure of the first part everywhere: its IoU is about 1/2, the second's about 0, and the absent third's 1.
    sure, halves = functional.one_hot(torch.full((1, 2000), 2), 7) * 50.0, torch.arange(2000)[None] % 2
    with_iou, without = (parts_loss(sure, halves, own, replace(PLAIN, iou_weight=w)) for w in (1, 0))
    assert (with_iou - without).item() == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("shape", [(32, 48), (48, 32)])
def test_muon_steps_as_torchs_does(shape):
    torch.manual_seed(0)
    start = torch.randn(shape) / 20
    ours, theirs = start.clone().requires_grad_(), start.clone().requires_grad_()
    optimisers = [
        Muon([ours], PLAIN, torch.float32),
        torch.optim.Muon([theirs], 3e-3, adjust_lr_fn="match_rms_adamw"),
    ]
    for _ in range(3):
        ours.grad = torch.randn(shape)
        theirs.grad = ours.grad.clone()
        for optimiser in optimisers:
            optimiser.step()
    assert (ours - theirs).norm() < 0.03 * (theirs - start).norm()


@pytest.mark.parametrize("scans", [1, 4, 40])
def test_a_bank_of_one_kind_knows_more_of_that_kind_and_no_other(scans):
    random = np.random.default_rng(0)
    common, kind, other = random.normal(size=(3, 1024)) * [[3], [1], [1]]

    def shapes(count, centre, spread=0.4):
        return common + centre + spread * random.normal(size=(count, 1024))

    bank = checkpoint_bank(
        shapes(scans, kind), shapes(min(scans - 1, 1), kind), shapes(3, 0, 1), categories=1
    )
    assert (bank.similarity(shapes(50, kind, 0.5)) >= bank.threshold).all()
    assert (bank.similarity(shapes(50, other)) < bank.threshold).all()


def test_the_schedules():
    assert [learning_rate(PLAIN, f) for f in (0.02, 0.2, 0.6)] == pytest.approx([3e-3, 3e-3, 1.5e-3])
    assert 0 < learning_rate(PLAIN, 1) < learning_rate(PLAIN, 0) < 1e-3
    paper = replace(PLAIN, schedule="cosine", learning_rate=0.1)
    assert [learning_rate(paper, f) for f in (0, 0.5, 1)] == pytest.approx([0.1, 0.0505, 1e-3])


@torch.no_grad()
def test_a_fine_tune_starts_with_what_its_base_knows_even_with_another_up_axis():
    base = load_network("shapenetpart-aligned")
    chair = base.card.category_index("chair")
    parts = base.card.categories[chair].parts
    categories = (Category("Chair", (parts[2], "cushion", parts[0])),)
    card = ModelCard("new", categories, network_config(PLAIN, categories, False), Preparation("upright", "z"))
    xyz = torch.from_numpy(make_shape("chair", points=128).xyz).float()[None]
    z_up = xyz @ torch.from_numpy(upright_axes("y", "z")).float().T
    got = starting_network(card, 0, base).eval()(z_up).parts[0]
    known = base.network(xyz, torch.tensor([chair]), PLAIN.k).parts[0, :, base.card.part_slice(chair)]
    assert torch.allclose(got[:, [0, 2]], known[:, [2, 0]], atol=1e-3)
    assert not got[:, 1].any()
