"""Two simulated days and nights through the rig's three nodes."""

from collections import Counter

from harness import print_table
from node_processes import outsider
from simulated_days import run_days, teach

from bayes_color.sim.site import Site

STEP_HOURS = 0.25
SITE = Site(seed=1)

if __name__ == "__main__":
    with outsider() as outside:
        days = run_days(outside, SITE, teach(outside.folder, SITE), STEP_HOURS)
    print_table(
        f"Two simulated days at 640x480, a bracket every {60 * STEP_HOURS:.0f} minutes",
        ["What", "Count"],
        [
            *((f"frames: {name}", n) for name, n in Counter(days.validity.values()).items()),
            *((f"events: {kind}", n) for kind, n in days.true_events.items()),
            ("false events", len(days.false_events)),
        ],
    )
    for hours, event in days.false_events:
        found = event.detection
        print(f"False at {hours} h: {event.kind} {found.name} at ({found.x}, {found.y})")
