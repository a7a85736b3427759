"""Putting labels, their confidence and their colours among a cloud's fields, without losing any."""

from dataclasses import dataclass, field, replace

import numpy as np

from ibt_core.cloud import Cloud, Legend
from ibt_core.fields import colour_fields, free_name, is_whole, plain_name
from ibt_core.io import las_fields
from ibt_core.io.checks import FormatError
from ibt_core.io.columns import exactly_as
from ibt_core.io.formats import Format
from ibt_core.io.labels import as_ids, is_blank, legend_of, standard_parts
from ibt_core.io.saved_labels import count_labels
from ibt_core.io.translation import colour_columns, storable_columns
from ibt_core.parts import UNLABELLED, Origin, Part, label_colours, part_colour

# Not "prediction": CloudCompare takes any name with "red" in it for the red channel.
_PREDICTION = "model_label"


def with_origins(
    legend: Legend, labels: np.ndarray, origins: np.ndarray | None
) -> tuple[Legend, np.ndarray | None]:
    """The legend says it all where every label is reviewed, or none is. Only a mix needs its origins."""
    if origins is None:
        return legend, None
    reviewed = origins[labels != UNLABELLED] >= Origin.ACCEPTED
    mixed = reviewed.any() and not reviewed.all()
    return replace(legend, predicted=len(reviewed) > 0 and not reviewed.any()), origins if mixed else None


@dataclass
class Draft:
    """A translated cloud that is being made ready for one format. It is changed in place."""

    cloud: Cloud
    target: Format
    native: bool
    """It was read from a file of this format."""
    painted: bool = False
    notes: list[str] = field(default_factory=list)

    def add(self, name: str, values: np.ndarray) -> str:
        """Add a field under `name`, or under a like name if that is taken."""
        cloud, values = self.cloud, np.asarray(values)
        if values.shape[:1] != (len(cloud.xyz),):
            raise FormatError(
                f"cannot be written: {name} has shape {values.shape} for {len(cloud.xyz):,} points"
            )
        reserved = [*cloud.source.axes, *cloud.source.arrays, cloud.source.own.get("name", "xyz")]
        for wanted, column in storable_columns(name, values, cloud, self.target).items():
            name = free_name(wanted, [*cloud.fields, *reserved])
            cloud.fields[name] = column
        return name

    def put_labels(
        self, labels: np.ndarray, legend: Legend, origins: np.ndarray | None, wanted: str | None
    ) -> str:
        """Store labels in the field `wanted`, or in one that holds nothing of value, and give its name."""
        cloud, labels = self.cloud, self.checked(labels)
        legend, origins = with_origins(legend, labels, origins)
        if wanted and self.target.name == "LAS":
            wanted = self._las_field(labels, self._existing(wanted) or wanted)
        if (
            wanted
            and self.target.name == "LAS"
            and not las_fields.fits(wanted, labels, las_fields.is_legacy(cloud))
        ):
            # No class is negative, so the origins tell "no label" from class 0.
            known = (Origin.PREDICTED if legend.predicted else Origin.HAND) if origins is None else origins
            labels, origins = labels.clip(min=0), np.where(labels < 0, Origin.NONE, known)
            self.notes.append(f"Points with no label have 0 in {wanted}.")
        own = cloud.label_field
        if own and not wanted and self._holds(own, labels, legend, origins):
            told = as_ids(cloud.fields[own])[1] or standard_parts(self.target.name, own, labels)
            if legend.parts and legend.parts != told:
                cloud.legends[own] = replace(legend_of(cloud, own), parts=legend.parts)
            if legend.category:
                cloud.legends[own] = replace(legend_of(cloud, own), category=legend.category)
            return own
        name = self._existing(wanted or _PREDICTION)
        if name and (wanted or (legend.predicted and legend_of(cloud, name).predicted)):
            self._replace(name, labels, reviewed=not legend.predicted and origins is None)
        else:
            name = self.add(
                wanted or self.target.prefix + (_PREDICTION if legend.predicted else "label"), labels
            )
        if origins is not None:
            legend = replace(legend, origins=self.add(f"{name}_origin", origins.astype(np.uint8)))
        cloud.legends[name] = legend
        own = cloud.label_field
        has_truth = own and not legend_of(cloud, own).predicted and not is_blank(own, cloud.fields[own])
        if not (legend.predicted and has_truth):
            cloud.label_field = name
        return name

    def put_confidence(self, confidence: np.ndarray, labels: str | None) -> None:
        name = self.add(f"{self.target.prefix}confidence", np.asarray(confidence, np.float32))
        if labels:
            self.cloud.legends[labels] = replace(legend_of(self.cloud, labels), confidence=name)

    def put_colours(self, labels: np.ndarray, parts: tuple[Part, ...]) -> None:
        """Colour the points by part. The scan's own colours move to `original_red` and so on."""
        ids = [label for label in count_labels(labels) if label != UNLABELLED]
        parts = parts or tuple(Part(label, str(label), part_colour(place)) for place, label in enumerate(ids))
        new = colour_columns(list(label_colours(labels, parts).T), self.target)
        fields = self.cloud.fields
        old = [name for name in colour_fields(fields) if not plain_name(name).startswith("fdc")]
        old += [name for name in new if name in fields and name not in old]
        originals = {name: fields[name] for name in old}
        for name in set(old) - new.keys():
            del fields[name]
        fields |= new
        if old and not any(name.startswith("original_") for name in fields):
            moved = [self.add(f"original_{name}", values) for name, values in originals.items()]
            self.notes.append(f"The scan's own colours are now in {', '.join(moved)}.")
        self.painted = True

    def checked(self, labels: np.ndarray) -> np.ndarray:
        """(N,) int32."""
        labels, count = np.asarray(labels), len(self.cloud.xyz)
        if labels.shape != (count,):
            raise FormatError(
                f"cannot be written: labels of shape {labels.shape} do not fit {count:,} points"
            )
        if not is_whole(labels) or float(np.fmax.reduce(labels)) >= 2**31:
            raise FormatError("cannot be written: labels must be whole numbers below 2,147,483,648")
        return as_ids(labels)[0]

    def _las_field(self, labels: np.ndarray, wanted: str) -> str | None:
        """None if the labels would wrap around in that field."""
        if las_fields.fits(wanted, labels.clip(min=0), las_fields.is_legacy(self.cloud)):
            return wanted
        self.notes.append(f"LAS's {wanted} cannot hold the label {labels.max()} here, so extra bytes do.")
        return None

    def _existing(self, wanted: str) -> str | None:
        fields = self.cloud.fields
        return (
            wanted
            if wanted in fields
            else next((n for n in fields if plain_name(n) == plain_name(wanted)), None)
        )

    def _holds(self, name: str, labels: np.ndarray, legend: Legend, origins: np.ndarray | None) -> bool:
        """Whether a field already holds just these labels."""
        old = legend_of(self.cloud, name)
        old_origins = self.cloud.fields.get(old.origins or "")
        if old_origins is None or origins is None:
            same_kind = old.predicted == legend.predicted and old_origins is origins
        else:
            same_kind = np.array_equal(old_origins, origins)
        return same_kind and np.array_equal(as_ids(self.cloud.fields[name])[0], labels)

    def _replace(self, name: str, labels: np.ndarray, reviewed: bool) -> None:
        cloud = self.cloud
        old, old_legend = cloud.fields[name], legend_of(cloud, name)
        if old.ndim != 1:
            raise FormatError(f"cannot be written: the field {name} has several values for each point")
        if old_legend.predicted:
            self.notes.append(f"The earlier prediction in {name} is replaced.")
            for companion in (old_legend.confidence, old_legend.origins):
                cloud.fields.pop(companion or "", None)
        elif not reviewed and not is_blank(name, old):
            kept = self.add(f"{name}_truth", old)
            parts = cloud.parts if cloud.label_field == name else old_legend.parts
            cloud.legends[kept] = replace(old_legend, parts=parts)
            cloud.label_field = kept if cloud.label_field == name else cloud.label_field
            self.notes.append(f"The ground truth that {name} held is now in {kept}.")
        elif old_legend.origins:
            cloud.fields.pop(old_legend.origins, None)
        same_type = exactly_as(labels, [old.dtype]) if old.dtype.kind in "iuf" else None
        cloud.fields[name] = labels if same_type is None else same_type
