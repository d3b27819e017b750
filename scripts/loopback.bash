#!/usr/bin/env bash
# Runs a command whose DDS traffic stays on this machine, apart from any other ROS 2 system.
set -euo pipefail
export ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST ROS_DOMAIN_ID=$((30 + RANDOM % 70))
unset ROS_STATIC_PEERS ROS_DISCOVERY_SERVER ROS_LOCALHOST_ONLY CYCLONEDDS_URI
unset FASTRTPS_DEFAULT_PROFILES_FILE FASTDDS_DEFAULT_PROFILES_FILE
[ "${ROS_DISTRO:-}" != humble ] || export ROS_LOCALHOST_ONLY=1
if unshare --net --map-root-user ip link set lo up 2>/dev/null; then
  exec unshare --net --map-root-user bash -c 'ip link set lo up && exec "$@"' loopback "$@"
fi
exec "$@"
