"""Groups, made by setting labelled people into one picture. No data set at hand labels more than one."""

from dataclasses import dataclass, replace

import numpy as np

from parsers.keypoints import Joint
from parsers.labels import Label
from tryon.data.augment import blend
from tryon.data.records import LabelledPerson


@dataclass(frozen=True)
class Group:
    first: LabelledPerson  # everyone's pixels and labels, and the first one's keypoints
    people: np.ndarray  # (H, W): 0 for the background, 1 for the first person, and so on
    faces: tuple[float, ...]  # each one's x; NaN if it is not known

    @classmethod
    def of(cls, person: LabelledPerson) -> Group:
        x, _, confidence = person.keypoints[Joint.NOSE]
        return cls(person, (person.labels != Label.BACKGROUND).astype(np.uint8), (x if confidence else np.nan,))

    def joined_by(self, newcomer: LabelledPerson, in_front: bool) -> Group:
        """The newcomer is cut out of a picture of the same size."""
        alone = Group.of(newcomer)
        shown = (alone.people > 0) & (in_front | (self.people == 0))
        pixels, labels = (
            blend(self.first.pixels, newcomer.pixels, shown),
            np.where(shown, newcomer.labels, self.first.labels),
        )
        people = np.where(shown, np.uint8(len(self.faces) + 1), self.people)
        return Group(replace(self.first, pixels=pixels, labels=labels), people, self.faces + alone.faces)

    def to_face(self) -> np.ndarray:
        """(H, W): from each pixel across to the face of the person that it shows, or NaN."""
        return (np.array([np.nan, *self.faces])[self.people] - np.arange(self.people.shape[1]) - 0.5).astype(np.float32)
