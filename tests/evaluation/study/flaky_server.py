"""A local scoring service that is slow, refuses, fails and hangs up, and keeps account of what it was asked."""

import threading
import time
import urllib.error
import urllib.request
from collections import Counter
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

SKILLS = {"weak": 0.3, "fair": 0.55, "strong": 0.8}
QUESTIONS = range(400)
TROUBLES = (429, 500, "dropped")


def score_of(model, question):
    return int(np.random.default_rng([len(model), ord(model[0]), question]).random() < SKILLS[model])


class FlakyServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.lock = threading.Lock()
        self.attempts, self.scored, self.troubles = Counter(), Counter(), Counter()
        self.at_once = self.most_at_once = 0
        self.at_the_40th_request = lambda: None

    def handle_error(self, request, client_address):
        """A client that was killed is no fault of the server's."""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        _, model, question = self.path.split("/")
        cell = (model, int(question))
        with server.lock:
            server.at_once += 1
            server.most_at_once = max(server.most_at_once, server.at_once)
            server.attempts[cell] += 1
            if server.attempts.total() == 40:
                server.at_the_40th_request()
            is_troubled = server.attempts[cell] == 1 and len(server.attempts) % 5 == 0
            trouble = TROUBLES[server.troubles.total() % 3] if is_troubled else None
            (server.troubles if trouble else server.scored)[trouble or cell] += 1
        time.sleep(0.1 if cell[1] % 50 == 0 else 0.01)
        with server.lock:
            server.at_once -= 1
        if trouble != "dropped":
            self.send_response(trouble or 200)
            self.send_header("Content-Length", "1")
            self.end_headers()
            self.wfile.write(str(score_of(*cell)).encode())

    def log_message(self, *arguments):
        pass


def models_at(port):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def score(model, question):
        try:
            with opener.open(f"http://127.0.0.1:{port}/{model}/{question}", timeout=30) as response:
                return int(response.read())
        except urllib.error.HTTPError as refusal:
            refusal.close()  # It holds the socket.
            raise

    return {model: partial(score, model) for model in SKILLS}
