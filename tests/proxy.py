"""An HTTP and SOCKS5 proxy on loopback. It leads every `.test` name to one port on loopback."""

import os
import select
import socket
import threading
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit


class _Handler(BaseRequestHandler):
    def handle(self):
        client, proxy = self.request, self.server
        first = client.recv(65_536)
        if proxy.is_silent:
            while client.recv(65_536):
                pass
            return
        if first.startswith(b"\x05"):
            client.sendall(b"\x05\x00")
            host = client.recv(512)[5:-2].decode(errors="replace")
            greeting, first = b"\x05\x00\x00\x01" + bytes(6), b""
        elif first.startswith(b"CONNECT"):
            host = first.split()[1].decode().partition(":")[0]
            greeting, first = b"HTTP/1.1 200 OK\r\n\r\n", b""
        else:
            host, greeting = urlsplit(first.split()[1].decode()).hostname, b""
            first = first.replace(f"http://{host}".encode(), b"", 1)
        proxy.hosts.append(host)
        if not (proxy.target and host.endswith(".test")):
            return
        with socket.create_connection(("127.0.0.1", proxy.target)) as server, suppress(OSError):
            client.sendall(greeting)
            server.sendall(first)
            other = {client: server, server: client}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65_536):
                other[ready].sendall(data)


@contextmanager
def proxy_for(target, scheme, monkeypatch):
    """Make it the environment's only proxy. With no `target` port it hangs up on everybody."""
    with ThreadingTCPServer(("127.0.0.1", 0), _Handler) as proxy, monkeypatch.context() as patch:
        proxy.target, proxy.hosts, proxy.is_silent, proxy.daemon_threads = target, [], False, True
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            patch.delenv(name)
        for name in ("http_proxy", "https_proxy"):
            patch.setenv(name, f"{scheme}://127.0.0.1:{proxy.server_address[1]}")
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
