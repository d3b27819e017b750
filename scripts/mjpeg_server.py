"""An emulated camera's video as a network stream, for the tests and benchmarks."""

import contextlib
import http.server
import threading
from collections.abc import Iterator

import cv2

from bayes_color.camera.video import VideoSource


@contextlib.contextmanager
def mjpeg_server(video: VideoSource) -> Iterator[str]:
    """Serves an emulated camera's video on loopback, as a video encoder would."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with contextlib.suppress(OSError):
                video.open()
                while not stop.is_set():
                    video.grab()
                    bgr = video.retrieve()[..., ::-1]
                    jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 100])[1].tobytes()
                    head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}"
                    self.wfile.write(head.encode() + b"\r\n\r\n" + jpeg + b"\r\n")

        def log_message(self, *_: object) -> None:
            pass

    stop = threading.Event()
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/video"
        finally:
            stop.set()
            server.shutdown()
