"""The emulated camera that `camera_node` drives with ``simulate:=true``."""

from bayes_color.camera import Profile
from bayes_color.sim.emulator import EmulatedCamera
from bayes_color.sim.site import Site


class SimulatedCamera:
    """An emulated camera over the simulated site. Time moves only between brackets."""

    def __init__(self, site: Site, profile: Profile, day: int, hour: float, step: float) -> None:
        self._site, self._hours, self._step = site, 24 * day + hour, step
        self._render()
        self.emulator = EmulatedCamera(lambda: self._irradiance, profile)

    def advance(self) -> None:
        """Move on by one step."""
        if self._step:
            self._hours += self._step
            self._render()

    def _render(self) -> None:
        day, hour = divmod(self._hours, 24)
        self._irradiance = self._site.render(hour, int(day)).irradiance
