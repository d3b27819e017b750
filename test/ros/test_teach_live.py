"""`bayes-color teach --topic`, and handing its models to a running node."""

from concurrent.futures import ThreadPoolExecutor

from sensor_msgs.msg import Image
from std_msgs.msg import Header
from teach_client import teaching

from bayes_color.msg import LabelClasses
from bayes_color.ros.conversions.images import image_message
from bayes_color.ros.runtime.qos import LATCHED


def test_a_live_frame_is_taught_and_the_node_takes_the_model(outside, taught_site):
    camera, photo = outside.node.create_publisher(Image, "cam", 2), taught_site.photo(12)[1]
    outside.node.create_timer(0.2, lambda: camera.publish(image_message(photo, Header())))
    classes = outside.listen(LabelClasses, "labels/classes", LATCHED)
    outside.start("recognition_node", scene=taught_site.files["scene"])
    outside.wait(lambda: classes, "the node")

    def teach():
        words = ["--topic", f"{outside.namespace}/cam", "-o", outside.folder / "set"]
        with teaching(*words, "--node", f"{outside.namespace}/recognition_node") as page:
            (frame,) = page.wait(lambda state: state["frames"])["frames"]
            for name, y in (("lawn", 25), ("lane", 160)):
                page.edit("class", of="materials", new_name=name)
                page.edit("stroke", frame=frame["id"], name=name, points=[[9, y], [99, y]], width=9)
            saved = page.call("save", {}, hand_over=True)
            page.call("take", {}, position=(shown := page.call("play"))["position"])
            return saved, shown, page.call("state")

    with ThreadPoolExecutor(1) as thread:
        job = thread.submit(teach)
        outside.wait(job.done, "the teaching", 240)
    saved, shown, state = job.result()
    assert f"image:={outside.namespace}/cam" in saved["command"]
    assert shown["model"] and len(state["frames"]) == 2
    outside.wait(lambda: classes[-1].materials == ["lawn", "lane"], "the new classes")
