#!/usr/bin/env bash
# Runs the simulated camera on one host, and fusion and recognition on another. The hosts are
# network namespaces joined by one cable, with no route to anything else.
# After `source scripts/env.bash`: bash scripts/two_hosts.bash SCENE
set -euo pipefail
if [ "${1:?give a scene file of the simulated site}" != --isolated ]; then
  exec unshare --net --pid --fork --kill-child --mount-proc --map-root-user bash "$0" --isolated "$1"
fi
scene=$2
export ROS_AUTOMATIC_DISCOVERY_RANGE=SUBNET
unset ROS_STATIC_PEERS ROS_DISCOVERY_SERVER ROS_LOCALHOST_ONLY

unshare --net --mount sleep infinity &
roof=$!
on_roof() { nsenter --target "$roof" --net --mount --preserve-credentials "$@"; }
until [ "$(readlink "/proc/$roof/ns/net")" != "$(readlink /proc/self/ns/net)" ]; do sleep 0.1; done
# Two hosts share no memory.
on_roof mount -t tmpfs tmpfs /dev/shm
mount -t tmpfs tmpfs /dev/shm
ip link add desk type veth peer name roof netns "$roof"
connect='ip link set lo up && ip address add "$2" dev "$1" && ip link set "$1" up && ip route add default dev "$1"'
bash -c "$connect" connect desk 192.0.2.1/24
on_roof bash -c "$connect" connect roof 192.0.2.2/24

on_roof camera_node --ros-args -p simulate:=true &
hdr_node --ros-args -p "scene:='$scene'" &
recognition_node --ros-args -p "scene:='$scene'" &

on_roof timeout 120 python - <<'END'
import rclpy
from bayes_color.msg import DetectedObjects

rclpy.init()
node, heard = rclpy.create_node("listener"), []
node.create_subscription(DetectedObjects, "objects", heard.append, 10)
while len(heard) < 10:
    rclpy.spin_once(node)
assert all(found.valid for found in heard)
print(f"The camera's host heard {len(heard)} results from the other")
END
awk '/desk:/ { printf "%.0f MB crossed the cable\n", $2 / 1e6 }' /proc/net/dev
