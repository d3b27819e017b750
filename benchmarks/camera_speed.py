"""How soon and how often the rig delivers at 640x480, and its CPU time with the emulator's."""

import logging
import time

from emulated_rig import running, site_at_noon
from harness import print_table

CASES = {
    "EVI-330": {},
    "EVI-330, fewest exposures": {"fewest_exposures": True},
    "Webcam": {"profile": "uvc"},
}


def cpu_percent(since: tuple[float, float]) -> float:
    return 100 * (time.process_time() - since[0]) / (time.monotonic() - since[1])


def brackets(name: str) -> list[object]:
    with running(site_at_noon(480), **CASES[name]) as watched:
        first = watched.next_bracket(watched.started)
        start = time.process_time(), time.monotonic()
        for _ in range(2):
            watched.next_bracket(time.monotonic())
        cpu = cpu_percent(start)
    (began, _), *_, (ended, bracket) = watched.brackets
    return [name, len(bracket), first, (ended - began) / (len(watched.brackets) - 1), cpu]


def frames(rate: float) -> list[object]:
    with running(site_at_noon(480), schedule="trigger", frame_rate=rate) as watched:
        while not watched.frames:
            time.sleep(0.05)
        start, counted = (time.process_time(), time.monotonic()), watched.frames
        time.sleep(4)
        delivered, cpu = (watched.frames - counted) / 4, cpu_percent(start)
        watched.rig.trigger()
        return [rate, delivered, cpu, watched.next_bracket(time.monotonic())]


def main() -> None:
    logging.disable(logging.WARNING)
    print_table(
        "Continuous brackets (emulated)",
        ["Camera", "Exposures", "First bracket, s", "Then every, s", "CPU, % of a core"],
        map(brackets, CASES),
    )
    print_table(
        "Ordinary frames while waiting for a trigger (emulated EVI-330)",
        ["frame_rate", "Frames a second", "CPU, % of a core", "Trigger to bracket, s"],
        map(frames, [30.0, 1.0]),
    )


if __name__ == "__main__":
    main()
