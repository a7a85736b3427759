"""Putting labels, their confidence and their colours among a cloud's fields, without losing any."""

from dataclasses import dataclass, replace

import numpy as np

from ibt_core.cloud import Cloud, Legend
from ibt_core.fields import colour_fields, free_name, is_whole, plain_name
from ibt_core.io.checks import FormatError
from ibt_core.io.columns import Columns, exactly_as
from ibt_core.io.formats import Format
from ibt_core.io.labels import as_ids, is_blank, legend_of, standard_parts
from ibt_core.io.saved_labels import count_labels
from ibt_core.io.translation import colour_columns, field_name
from ibt_core.parts import UNLABELLED, Origin, Part, label_colours, part_colour


@dataclass
class Draft:
    """A translated cloud that is being made ready for one format. It is changed in place."""

    cloud: Cloud
    target: Format
    notes: list[str]

    def add(self, name: str, values: np.ndarray) -> str:
        """Add a field under `name`, or under a like name if that is taken."""
        values = np.asarray(values)
        if values.shape[:1] != (len(self.cloud.xyz),):
            raise FormatError(f"cannot be written: {name} has shape {values.shape} for {len(self.cloud.xyz):,} points")
        name = free_name(field_name(name, self.target), self._taken())
        self.cloud.fields[name] = values
        return name

    def put_labels(
        self, labels: np.ndarray, legend: Legend, origins: np.ndarray | None, field: str | None
    ) -> str:
        """Store labels in `field`, or in a new field, and give its name."""
        cloud, labels = self.cloud, np.asarray(labels)
        if labels.shape != (len(cloud.xyz),):
            raise FormatError(f"cannot be written: {labels.size:,} labels do not fit {len(cloud.xyz):,} points")
        if not is_whole(labels) or np.fmax.reduce(labels) >= 2**31:
            raise FormatError("cannot be written: labels must be whole numbers below 2,147,483,648")
        labels = as_ids(labels)[0]
        if origins is not None:
            reviewed = origins[labels != UNLABELLED] >= Origin.ACCEPTED
            legend = replace(legend, predicted=not reviewed.any() and len(reviewed) > 0)
            origins = origins if reviewed.any() and not reviewed.all() else None
        name = field and self._existing(field)
        if not field:
            own = cloud.label_field
            if own and self._holds(own, labels, legend, origins):
                if legend.parts != standard_parts(self.target.name, own, labels) and legend.parts:
                    old = legend_of(cloud, own)
                    cloud.legends[own] = replace(old, parts=legend.parts, category=legend.category or old.category)
                return own
            field = self.target.prefix + ("prediction" if legend.predicted else "label")
            name = self._existing(field) if legend.predicted else None
            name = name if name and legend_of(cloud, name).predicted else None
        if name:
            self._replace(name, labels, legend)
        else:
            name = self.add(field, labels)
        if origins is not None:
            legend = replace(legend, origins=self.add(f"{name}_origin", origins.astype(np.uint8)))
        cloud.legends[name] = legend
        own = cloud.label_field
        over_truth = own and not legend_of(cloud, own).predicted and not is_blank(own, cloud.fields[own])
        if not (legend.predicted and over_truth):
            cloud.label_field = name
        return name

    def put_confidence(self, confidence: np.ndarray) -> None:
        self.add(f"{self.target.prefix}confidence", np.asarray(confidence, np.float32))

    def put_colours(self, labels: np.ndarray, parts: tuple[Part, ...]) -> None:
        """Colour the points by part. The scan's own colours move to `original_red` and so on."""
        ids = [label for label in count_labels(labels) if label != UNLABELLED]
        parts = parts or tuple(Part(label, str(label), part_colour(place)) for place, label in enumerate(ids))
        new = colour_columns(list(label_colours(labels, parts).T), self.target)
        fields = self.cloud.fields
        old = [name for name in colour_fields(fields) if not plain_name(name).startswith("fdc")]
        kept_before = any(name.startswith("original_") and name[len("original_") :] in old for name in fields)
        if old and not kept_before:
            moved = [self.add(f"original_{name}", fields[name]) for name in old]
            self.notes.append(f"The scan's own colours are now in {', '.join(moved)}.")
        for name in set(old) - new.keys():
            del fields[name]
        fields |= new

    def _taken(self) -> list[str]:
        source = self.cloud.source
        return [*self.cloud.fields, *source.axes, *source.arrays, source.own.get("name", "xyz")]

    def _existing(self, field: str) -> str | None:
        fields = self.cloud.fields
        return field if field in fields else next((n for n in fields if plain_name(n) == plain_name(field)), None)

    def _holds(self, name: str, labels: np.ndarray, legend: Legend, origins: np.ndarray | None) -> bool:
        """Whether a field already holds just these labels."""
        old = legend_of(self.cloud, name)
        old_origins = self.cloud.fields.get(old.origins or "")
        if old_origins is None or origins is None:
            same_kind = old.predicted == legend.predicted and old_origins is origins
        else:
            same_kind = np.array_equal(old_origins, origins)
        return same_kind and np.array_equal(as_ids(self.cloud.fields[name])[0], labels)

    def _replace(self, name: str, labels: np.ndarray, legend: Legend) -> None:
        cloud = self.cloud
        old, old_legend = cloud.fields[name], legend_of(cloud, name)
        if old_legend.predicted:
            self.notes.append(f"The earlier prediction in {name} is replaced.")
            cloud.fields.pop(f"{self.target.prefix}confidence", None)
        elif legend.predicted and not is_blank(name, old):
            kept = self.add(f"{name}_truth", old)
            parts = cloud.parts if cloud.label_field == name else old_legend.parts
            cloud.legends[kept] = replace(old_legend, parts=parts)
            cloud.label_field = kept if cloud.label_field == name else cloud.label_field
            self.notes.append(f"A prediction never overwrites ground truth: what {name} held is now in {kept}.")
        if old_legend.origins and (old_legend.predicted or not legend.predicted):
            cloud.fields.pop(old_legend.origins, None)
        if (self.target.name, name) == ("LAS", "classification") and labels.min() < 0:
            labels = labels.clip(min=0)
            self.notes.append("Points with no label have the LAS class 0.")
        same_type = exactly_as(labels, [old.dtype]) if old.dtype.kind in "iuf" else None
        cloud.fields[name] = labels if same_type is None else same_type


def extra_columns(draft: Draft, fields: Columns) -> None:
    """Add the caller's own per-point arrays, split into columns where the format needs that."""
    for name, values in fields.items():
        values = np.asarray(values)
        if values.ndim > 1 and (draft.target.flat or draft.target.name == "LAS"):
            for index, column in enumerate(values.reshape(len(values), -1).T):
                draft.add(f"{name}_{index}", column)
        else:
            draft.add(name, values)
