"""The categories, parts and label ids of the three public benchmarks."""

from itertools import accumulate

SHAPENETPART = "ShapeNetPart"
MODELNET40 = "ModelNet40"
SCANOBJECTNN = "ScanObjectNN"

# The data set only numbers its parts. These names are model-labelled, from plots of each label.
_SHAPENET = (
    ("airplane", "02691156", ("body", "wing", "tail", "engine")),
    ("bag", "02773838", ("handle", "body")),
    ("cap", "02954340", ("crown", "brim")),
    ("car", "02958343", ("roof", "hood", "wheel", "body")),
    ("chair", "03001627", ("back", "seat", "leg", "arm")),
    ("earphone", "03261776", ("earcup", "headband", "other")),
    ("guitar", "03467517", ("head", "neck", "body")),
    ("knife", "03624134", ("blade", "handle")),
    ("lamp", "03636649", ("base", "shade", "canopy", "pole")),
    ("laptop", "03642806", ("keyboard", "screen")),
    ("motorbike", "03790512", ("tank", "seat", "wheel", "handlebar", "light", "frame")),
    ("mug", "03797390", ("handle", "body")),
    ("pistol", "03948459", ("barrel", "grip", "trigger")),
    ("rocket", "04099429", ("body", "fin", "nose")),
    ("skateboard", "04225987", ("wheel", "deck", "truck")),
    ("table", "04379243", ("top", "leg", "other")),
)
SHAPENET_PARTS: dict[str, tuple[str, ...]] = {name: parts for name, _, parts in _SHAPENET}
SHAPENET_SYNSETS = {synset: name for name, synset, _ in _SHAPENET}
SHAPENET_FIRST_ID = dict(
    zip(SHAPENET_PARTS, accumulate(map(len, SHAPENET_PARTS.values()), initial=0), strict=False)
)
"""Where each category's parts start among the global ids 0..49."""

MODELNET40_CLASSES = (
    "airplane", "bathtub", "bed", "bench", "bookshelf", "bottle", "bowl", "car", "chair", "cone", "cup",
    "curtain", "desk", "door", "dresser", "flower_pot", "glass_box", "guitar", "keyboard", "lamp", "laptop",
    "mantel", "monitor", "night_stand", "person", "piano", "plant", "radio", "range_hood", "sink", "sofa",
    "stairs", "stool", "table", "tent", "toilet", "tv_stand", "vase", "wardrobe", "xbox",
)  # fmt: skip

SCANOBJECTNN_CLASSES = (
    "bag", "bin", "box", "cabinet", "chair", "desk", "display", "door", "shelf", "table", "bed", "pillow",
    "sink", "sofa", "toilet",
)  # fmt: skip
