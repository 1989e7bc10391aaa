"""A video's shots as an OpenTimelineIO timeline."""

from typing import Any

from opentimelineio import core, opentime, schema

from sbdkit.core.results import Detection
from sbdkit.writers.timelines import Sequence


def otio(detection: Detection) -> str:
    sequence = Sequence.of(detection, at_own_rate=True)
    start, rate = sequence.grid.start, float(sequence.grid.rate)

    def span(frames: range) -> Any:
        return opentime.TimeRange(start + frames.start, len(frames), rate)

    whole = span(range(round(sequence.duration * sequence.grid.rate)))
    timeline = schema.Timeline(sequence.name, global_start_time=span(sequence.frames).start_time)
    # OTIO has neither links nor channels, so they are given as DaVinci Resolve gives them.
    tracks: list[tuple[str, dict[str, Any]]] = [("Video", {})]
    for index, sound in enumerate(sequence.sounds):
        channels = [{"Source Channel ID": each, "Source Track ID": index} for each in range(sound.channels)]
        tracks.append(("Audio", {"Channels": channels}))
    for index, (kind, notes) in enumerate(tracks):
        track = schema.Track(kind if index < 2 else f"{kind} {index}", kind=kind)
        for number, each in enumerate(sequence.clips, 1):
            media = schema.ExternalReference(sequence.url, whole)
            media.name = sequence.file_name
            links = {"Resolve_OTIO": notes | {"Link Group ID": number}} if sequence.sounds else {}
            clip = schema.Clip(each.name, media, span(each.frames), links)
            for marker in each.markers if kind == "Video" else ():
                clip.markers.append(schema.Marker(marker.name, span(marker.frames), "YELLOW"))
            track.append(clip)
        timeline.tracks.append(track)
    return core.serialize_json_to_string(timeline)
