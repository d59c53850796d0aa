"""A proxy in front of an S3 server, which counts requests and can delay, refuse or alter them."""

import http.client
import threading
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def forward(self):
        server = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server.requests.append((self.command, self.path))
        if status := server.intercept(self):
            headers, content = [("Content-Length", "0")], b""
        else:
            upstream = http.client.HTTPConnection(server.upstream)
            upstream.request(self.command, self.path, body, dict(self.headers))
            reply = upstream.getresponse()
            status, content = reply.status, reply.read()
            length = (
                reply.getheader("Content-Length", 0) if self.command == "HEAD" else len(content)
            )
            hop = ("content-length", "transfer-encoding", "connection")
            headers = [pair for pair in reply.getheaders() if pair[0].lower() not in hop]
            headers.append(("Content-Length", str(length)))
            upstream.close()
        server.bytes.update(sent=len(body), received=len(content))
        self.send_response_only(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, *_):
        pass


@contextmanager
def s3_proxy(endpoint, intercept=lambda request: None):
    """Yield a proxy with its `url`, `requests` and `bytes`.

    `intercept` sees each request first. If it returns a status, that is the reply.
    """
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.upstream, server.intercept = endpoint.removeprefix("http://"), intercept
        server.requests, server.bytes = [], Counter()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
