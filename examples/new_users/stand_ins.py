"""Writes a made-up users.db, then stands in for the segmentation API until it is stopped."""

import json
import sqlite3
import sys
from contextlib import closing
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

SEGMENTS = ("Students", "Families", "Families", "Businesses")


class Segments(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        ids = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["ids"]
        if self.headers["Authorization"] != "Bearer example-key":
            self.send_error(401)
            return
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({user: SEGMENTS[user % 4] for user in ids}).encode())


def write_users() -> None:
    """One sign-up every ten minutes, for the last three days."""
    now = datetime.now().replace(microsecond=0)
    times = [(str(now - timedelta(minutes=10 * n)),) for n in range(3 * 144)]
    with closing(sqlite3.connect("users.db")) as db, db:
        db.execute("DROP TABLE IF EXISTS users")
        db.execute("CREATE TABLE users (id INTEGER PRIMARY KEY, signed_up TIMESTAMP)")
        db.executemany("INSERT INTO users (signed_up) VALUES (?)", times)


if __name__ == "__main__":
    write_users()
    server = HTTPServer(("127.0.0.1", int(sys.argv[1])), Segments)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
