"""What a probe found, and the profile that would fit the camera."""

from dataclasses import dataclass, field

import numpy as np

from bayes_color.camera.probe.ratios import TOLERANCE_STOPS, TableCheck
from bayes_color.camera.profile import Profile


@dataclass
class ProbeReport:
    """A camera beside its profile.

    Attributes:
        profile: The profile, without the codes that the camera refuses.
        facts: Its identity and timing, as text.
        problems: Each way in which it contradicts the profile. None, if the profile fits.
        timing: Measured values for the profile's ``delay``, ``iris_delay`` and ``field_rate``.
        span_is_checked: Whether iris or gain confirmed or corrected the shutter table's range.
    """

    profile: Profile
    facts: dict[str, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    timing: dict[str, float] = field(default_factory=dict)
    tables: list[TableCheck] = field(default_factory=list)
    span_is_checked: bool = False

    def add_table(self, check: TableCheck) -> None:
        """Record a table, and name its wrong codes."""
        self.tables.append(check)
        wrong = np.array(check.codes)[np.abs(check.errors) > TOLERANCE_STOPS]
        if wrong.size:
            codes = ", ".join(f"0x{code:02X}" for code in sorted(wrong))
            worst = np.nanmax(np.abs(check.errors))
            self.problems.append(
                f"The {check.table} table is out by up to {worst:.2f} stops: {codes}."
            )
        if not check.is_complete:
            self.facts[f"{check.table} table"] = "partly measured: the scene is too dark or bright"

    def corrected_profile(self) -> Profile:
        """The profile with the measured values."""
        entries = self.profile.model_dump()
        assumed = set(self.profile.assumed)
        for check in self.tables:
            measured = check.values(self.profile)
            # A webcam has thousands of codes; those that were not measured are not to be trusted.
            keeps_the_rest = self.profile.control == "visca"
            entries[check.table] = (entries[check.table] if keeps_the_rest else {}) | measured
            if check.is_complete and self.span_is_checked:
                assumed.discard(check.table)
        return Profile.model_validate(entries | self.timing | {"assumed": sorted(assumed)})
