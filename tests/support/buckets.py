"""A read-only stand-in for S3 and Google Cloud Storage, on loopback."""

import json
import re
import subprocess
import sys
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

BUCKET = "tables"


@contextmanager
def serving(folder):
    """Serve a folder as the bucket, and yield the endpoint."""
    # A process of its own, since pyarrow holds the interpreter's lock during some requests.
    command = [sys.executable, __file__, str(folder)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f"127.0.0.1:{int(server.stdout.readline())}"
        finally:
            server.kill()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address, objects = urlsplit(self.path), self.server.objects
        query = dict(parse_qsl(address.query))
        is_google = "/storage/v1/" in address.path
        pattern = rf".*/b/{BUCKET}/o/?(.*)" if is_google else rf"/{BUCKET}/?(.*)"
        key = unquote(re.fullmatch(pattern, address.path)[1])
        if not key:
            keys = [key for key in objects if key.startswith(query.get("prefix", ""))]
            self._send(200, self._google_listing(keys) if is_google else self._s3_listing(keys))
        elif key not in objects:
            self._send(403 if key.startswith("private") else 404, b"")
        elif is_google and query.get("alt") != "media":
            self._send(200, json.dumps(self._described(key)).encode())
        else:
            self._send_part(objects[key])

    do_HEAD = do_GET

    def log_message(self, *_):
        pass

    def _described(self, key):
        size = len(self.server.objects[key])
        return {"bucket": BUCKET, "name": key, "size": str(size), "generation": "1"}

    def _google_listing(self, keys):
        return json.dumps({"items": [self._described(key) for key in keys]}).encode()

    def _s3_listing(self, keys):
        entries = "".join(
            f"<Contents><Key>{key}</Key><Size>{len(self.server.objects[key])}</Size></Contents>"
            for key in keys
        )
        count = f"<KeyCount>{len(keys)}</KeyCount>"
        return f"<ListBucketResult>{count}{entries}</ListBucketResult>".encode()

    def _send_part(self, content):
        if not (asked := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))):
            self._send(200, content)
            return
        first, last = int(asked[1]), min(int(asked[2] or len(content)), len(content) - 1)
        if first > last:
            self._send(416, b"")
        else:
            self._send(206, content[first : last + 1], f"bytes {first}-{last}/{len(content)}")

    def _send(self, status, body, content_range=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        if content_range:
            self.send_header("Content-Range", content_range)
        self.end_headers()
        if self.command == "GET":
            with suppress(ConnectionError):  # a client hangs up when it seeks
                self.wfile.write(body)


if __name__ == "__main__":
    root = Path(sys.argv[1])
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as bucket:
        files = (path for path in sorted(root.rglob("*")) if path.is_file())
        bucket.objects = {path.relative_to(root).as_posix(): path.read_bytes() for path in files}
        print(bucket.server_port, flush=True)
        bucket.serve_forever()
