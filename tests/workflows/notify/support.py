"""A webhook on loopback, and a field whose nights are run through the command line."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.report.support import as_csv
from tests.workflows.ingest.field import Field

SECRET = "s3cret-t0ken"


class Webhook(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"json://user:{SECRET}@127.0.0.1:{self.server_port}/{SECRET}?+Key={SECRET}"
        self.status, self.tries, self.messages = 200, 0, []
        self.before_answering = lambda: None  # it may change `status`

    @property
    def titles(self):
        return [message["title"] for message in self.messages]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.tries += 1
        self.server.before_answering()
        if self.server.status == 200:
            self.server.messages.append(message)
        with suppress(ConnectionError):
            self.send_response(self.server.status)
            self.send_header("Location", "/sign-in")  # it counts only with a status of 3xx
            self.end_headers()
            self.wfile.write(self.path.encode())  # as many error pages do

    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def webhook():
    with Webhook() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class Nights(Field):
    def add(self, *wells):
        """Ingest these readings, each as a new file."""
        self.exports.mkdir(exist_ok=True)
        for rows in wells:
            (self.exports / f"{len(list(self.exports.iterdir())):03}.csv").write_text(as_csv(rows))
        self.ingest()

    def night(self, *options, code=0):
        """What `nightly --json` prints. Its standard error is left in `warned`."""
        ended, said, self.warned = self._run_cli("nightly", "--lake", self.lake, "--no-spark", "--json", *options)
        assert ended == code, self.warned
        return json.loads(said)

    def changes(self, *options, code=0):
        return [(change["well"], change["change"]) for change in self.night(*options, code=code)["changes"]]
