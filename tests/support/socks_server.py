"""A SOCKS5 proxy on loopback. Whatever host is asked for, it connects to one port on loopback."""

import select
import socket
import threading
from socketserver import StreamRequestHandler, ThreadingTCPServer

_NAME = 3


class _Handler(StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        read = self.rfile.read
        read(read(2)[1])  # The ways to log in, of which we take none.
        self.wfile.write(b"\5\0")
        host = read(read(1)[0]).decode() if read(4)[3] == _NAME else socket.inet_ntoa(read(4))
        self.server.asked.append((host, int.from_bytes(read(2))))
        with socket.create_connection(("127.0.0.1", self.server.port)) as far:
            self.wfile.write(b"\5\0\0\1" + bytes(6))
            other = {self.connection: far, far: self.connection}
            while True:
                source = select.select(list(other), [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                other[source].sendall(data)


class SocksServer(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.port, self.asked = port, []
        self.address = f"127.0.0.1:{self.server_address[1]}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exc):
        self.shutdown()
        self.server_close()
