import itertools
from importlib.util import find_spec

import pytest

if find_spec("rclpy") is None:
    collect_ignore_glob = ["*.py"]


@pytest.fixture
def outside(monkeypatch):
    """A node outside ours, which starts our nodes as processes."""
    from node_processes import outsider

    # Jazzy skips the type checks that Humble makes on every message field.
    monkeypatch.setenv("ROS_PYTHON_CHECK_FIELDS", "1")
    with outsider() as outside:
        yield outside


@pytest.fixture
def set_parameters(outside):
    """Sets parameters of a node together, and returns the result."""
    from rcl_interfaces.srv import SetParametersAtomically
    from rclpy.parameter import Parameter

    def set_parameters(node, **values):
        parameters = [Parameter(k, value=v).to_parameter_msg() for k, v in values.items()]
        service = f"{node}/set_parameters_atomically"
        return outside.call(SetParametersAtomically, service, parameters=parameters).result

    return set_parameters


@pytest.fixture
def diagnosis(outside):
    """Waits for a new status of one of our nodes whose message holds some text."""
    from diagnostic_msgs.msg import DiagnosticArray

    reports = outside.listen(DiagnosticArray, "/diagnostics")

    def diagnosis(text):
        def matching():
            statuses = (status for report in reports for status in report.status)
            ours = (s for s in statuses if s.hardware_id.startswith(outside.namespace))
            return next((status for status in ours if text in status.message), None)

        reports.clear()
        return outside.wait(matching, f"the diagnosis '{text}'")

    return diagnosis


@pytest.fixture
def ask(outside):
    """Sends `send(header)` under new stamps until each list has an answer to one of them."""
    from builtin_interfaces.msg import Time
    from std_msgs.msg import Header

    ticks = itertools.count(1)

    def ask(send, *lists):
        headers = []

        def answers():
            for header in headers:
                found = [next((m for m in heard if m.header == header), None) for heard in lists]
                if all(found):
                    return found
            stamp = Time(sec=100, nanosec=1000 * next(ticks))
            headers.append(Header(stamp=stamp, frame_id="camera_optical"))
            send(headers[-1])
            outside.pause(0.3)
            return None

        return outside.wait(answers, "an answer")

    return ask
