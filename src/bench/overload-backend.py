"""A backend with a thread for each connection. It is bound by 8 workers of 25 ms, or by 10 ms of CPU for each request."""
import hashlib, sys, time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from concurrent.futures import ThreadPoolExecutor

workers = ThreadPoolExecutor(8)


def compute(rounds):
    hashlib.pbkdf2_hmac("sha256", b"password", b"salt", rounds)


began = time.thread_time()
compute(200_000)
ROUNDS = int(200_000 * 0.010 / (time.thread_time() - began))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        if sys.argv[2] == "cpu":
            compute(ROUNDS)
        else:
            workers.submit(time.sleep, 0.025).result()
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")


ThreadingHTTPServer.request_queue_size = 1024
ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
