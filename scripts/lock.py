"""Print this environment's versions: `python scripts/lock.py > requirements/lock.txt`."""

from importlib.metadata import distributions

print("# Exact versions for the ROS 2 wheels and all beside them. Written by scripts/lock.py.")
# The ROS wheels carry further distributions inside them, which have no RECORD and no release.
names = {d.name: d.version for d in distributions() if d.read_text("RECORD")}
# Each Python brings its own pip and setuptools.
for name in sorted(names.keys() - {"pip", "setuptools"}, key=str.lower):
    print(f"{name}=={names[name]}")
