"""One run of `teach`: its parts, and what the page is told of them."""

import base64
import importlib.util
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bayes_color.draw.layers import View, labels_layer, result_layer
from bayes_color.draw.palette import label_palette
from bayes_color.errors import InputError
from bayes_color.evaluation.gallery import encode_jpeg
from bayes_color.hdr import radiance_of
from bayes_color.io.sources import Recording
from bayes_color.playback import picture_of
from bayes_color.recognition import ClassNames, Result
from bayes_color.teach import saving
from bayes_color.teach.edits import Editor
from bayes_color.teach.learner import FILES, Learner
from bayes_color.teach.players import LivePlayer, Player, RecordingPlayer
from bayes_color.teach.workspace import Workspace, short_id

# A new data set gets this many frames of its recordings. A folder of no more photos gives all.
_FIRST_FRAMES, _FEW_PHOTOS = 12, 40
_THUMBNAIL_WIDTH, _LARGEST_WIDTH = 192, 8192

Json = dict[str, Any]


class Session:
    """Answers the page's requests, from any thread.

    Args:
        models: The folder to save the models in.
        node: The ROS node to hand them to; empty to look for one.
    """

    def __init__(
        self, workspace: Workspace, models: Path, backbone: str | None = None, node: str = ""
    ) -> None:
        self.workspace, self.changes = workspace, workspace.changes
        self.learner = Learner(workspace, backbone)
        self.editor = Editor(workspace, self.learner)
        self.players: list[Player] = []
        self._recordings: Sequence[Recording] = ()
        self._models, self._node = models, node
        self._has_ros = importlib.util.find_spec("rclpy") is not None

    def start(self, recordings: Sequence[Recording], topic: str = "") -> None:
        """Add the first frames of open recordings or a live topic, and start to learn."""
        workspace, is_new = self.workspace, not self.workspace.dataset.frames
        self._recordings, played = recordings, []
        for recording in recordings:
            if not recording.is_sequence and recording.count <= _FEW_PHOTOS:
                workspace.add(_readable(recording), recording.name)
            else:
                played.append(RecordingPlayer(recording))
        self.players += played
        if topic:
            self.players.append(live := LivePlayer(topic))
            self.changes.follow(
                topic, lambda: True, lambda _: live.listen(workspace, topic, is_new)
            )
        if played and not workspace.dataset.frames:
            workspace.add([played[0].frame_at(0)[1]], played[0].name)

        def scan(_: object) -> None:
            for player in played:
                player.scan(workspace, "Looking", is_new * -(-_FIRST_FRAMES // len(played)))

        self.changes.follow("Looking", lambda: True, scan)
        self.learner.start()

    def close(self) -> None:
        """Stop all work."""
        self.changes.is_closed = True
        self.learner.close()
        self.changes.close()
        self.workspace.close()

    def state(self, tab: str, since: int = -1, seconds: float = 0.0) -> Json:
        """All that the page shows but pictures, once that is newer than a revision."""
        workspace, learner, changes = self.workspace, self.learner, self.changes
        with changes:
            changes.wait_for(lambda: changes.revision != since or changes.is_closed, seconds)
            classes: Json = {
                kind: [
                    {"name": name, "colour": "#{:02x}{:02x}{:02x}".format(*colour)}
                    for name, colour in workspace.colours(kind).items()
                ]
                for kind in FILES
            }
            frames = [
                {
                    "id": frame_id,
                    "name": name,
                    "is_painted": name in workspace.painted,
                    "is_boxed": name in workspace.boxed,
                    "version": workspace.edited.get(name, 0),
                    "sure": learner.sure.get(name),
                }
                for frame_id, name in workspace.names.items()
            ]
            return {
                "revision": changes.revision,
                "id": workspace.id,
                "folder": str(workspace.dataset.root),
                **classes,
                **workspace.preferences.model_dump(exclude={"colours"}),
                "frames": frames,
                "offered": short_id(learner.offered() or ""),
                "sources": [{"name": p.name, "count": p.count} for p in self.players],
                "model": learner.serial if learner.recognizer else 0,
                "is_current": all(map(learner.is_current, FILES)),
                "quality": {
                    kind: {**quality._asdict(), "is_current": learner.is_current(kind, True)}
                    for kind, quality in learner.quality.items()
                },
                "work": [step for step in changes.work.values() if step[0]],
                "faults": [
                    *filter(None, changes.faults.values()),
                    *(f"{r.name}: {line}" for r in self._recordings for line in r.fault_lines()),
                ],
                "can_step": self.editor.can_step(tab),
                "has_ros": self._has_ros,
            }

    def picture(self, frame_id: str, is_small: bool) -> bytes:
        """A frame as a JPEG."""
        picture = picture_of(*self.workspace.open(self.workspace.name_of(frame_id)))
        return encode_jpeg(picture, _THUMBNAIL_WIDTH if is_small else _LARGEST_WIDTH, 92)

    def labels(self, frame_id: str) -> Json:
        """What the user has drawn on a frame."""
        workspace, dataset = self.workspace, self.workspace.dataset
        shape = workspace.open(name := workspace.name_of(frame_id))[1].shape
        with self.changes:
            revision, labels = self.changes.revision, dataset.labels(name, shape)
            palette = label_palette(dataset.names["materials"], workspace.colours())
            boxes = dataset.boxes(name)
        layer = _data_url(labels_layer(labels, palette))
        return {"revision": revision, "size": shape[::-1], "layer": layer, "boxes": boxes}

    def result(self, frame_id: str, view: View) -> Json:
        """The current model on a frame of the data set."""
        found = self.learner.recognize(self.workspace.name_of(frame_id))
        return self._describe(view, *found) if found else {"model": 0}

    def player(self, index: int) -> Player:
        """The source that a request means."""
        if not 0 <= index < len(self.players):
            raise InputError("there is no such recording")
        return self.players[index]

    def play(self, index: int, position: int, view: View) -> Json:
        """A frame of a recording or the live topic, with the current model on it."""
        position, frame = self.player(index).frame_at(position)
        with self.changes:
            serial, recognizer = self.learner.serial, self.learner.recognizer
        radiance = radiance_of(
            frame.content, recognizer.camera if recognizer else self.workspace.camera
        )
        jpeg = encode_jpeg(picture_of(frame, radiance), _LARGEST_WIDTH, 85)
        found = recognizer and (serial, recognizer.recognize(radiance), recognizer.names)
        return {
            "position": position,
            "seconds": frame.seconds,
            "size": radiance.shape[::-1],
            "picture": _data_url(jpeg, "jpeg"),
            **(self._describe(view, *found) if found else {"model": 0}),
        }

    def take(self, index: int, position: int) -> Json:
        """Add a frame of a source to the data set."""
        player = self.player(index)
        (name,) = self.workspace.add([player.frame_at(position)[1]], player.name)
        return {"frame": short_id(name)}

    def save(self, hand_over: bool) -> Json:
        """Write the models and, if asked, give them to a running node."""
        parameters, node = saving.save(self.workspace, self.learner, self._models), ""
        topic = next((player.topic for player in self.players if player.topic), "/camera/image_raw")
        command = saving.launch_command(self._models, topic, parameters.pop("drivable"))
        if hand_over:
            try:
                from bayes_color.ros import client
            except ImportError as error:
                raise InputError(f"this needs ROS 2; source it first ({error})") from None
            # The node's own zones stay if none are drawn.
            given = {k: v for k, v in parameters.items() if (k, v) != ("zones", [""])}
            node = client.hand_over(given, self._node)
        files = [parameters[key] for key in ("scene", "objects") if parameters[key]]
        return {"files": files, "command": command, "node": node}

    def _describe(self, view: View, serial: int, result: Result, names: ClassNames) -> Json:
        workspace = self.workspace
        layer = result_layer(
            result, names, view, workspace.colours(), workspace.preferences.drivable
        )
        notes = [] if result.validity == "ok" else [f"cannot tell: {result.validity}"]
        return {
            "model": serial,
            "layer": _data_url(layer),
            "finds": [
                {"name": found.name, "box": found.box, "probability": float(found.probability)}
                for found in result.detections
                if found.label
            ],
            "notes": [*notes, *result.notes],
        }


def _readable(recording: Recording) -> Any:
    """Its frames, but for those that cannot be read, which it counts as its faults."""
    for frame in recording.frames():
        try:
            frame.in_colour()
        except InputError as error:
            recording.skip(frame, error, 0)
        else:
            yield frame


def _data_url(content: bytes, kind: str = "png") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
