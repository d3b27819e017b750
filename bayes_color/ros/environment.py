"""The environment that the launch files give a node. It imports nothing that comes from pip."""

from collections.abc import Mapping
from pathlib import Path

# The name of Fast DDS's profile up to Jazzy, and after it.
_PROFILE = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
_FROM_XML = "RMW_FASTRTPS_USE_QOS_FROM_XML"
_USERS_OWN = *_PROFILE, _FROM_XML, "RMW_FASTRTPS_PUBLICATION_MODE"


def node_environment(given: Mapping[str, str], dds_profile: str) -> dict[str, str]:
    """What to add to the `given` environment for large messages. The user's own settings win."""
    # With huge pages, DDS takes a large message in half the time.
    tunables = filter(None, ("glibc.malloc.hugetlb=1", given.get("GLIBC_TUNABLES")))
    added = {"GLIBC_TUNABLES": ":".join(tunables)}
    has_own = any(map(given.get, _USERS_OWN)) or any(Path().glob("DEFAULT_FAST*_PROFILES.xml"))
    if dds_profile and not has_own:
        added |= {_PROFILE[given.get("ROS_DISTRO", "jazzy") > "jazzy"]: dds_profile, _FROM_XML: "1"}
    return added
