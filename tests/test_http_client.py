import logging
import shutil
import ssl
import subprocess

import pytest

from palacelog import http_client
from palacelog.http_client import NoAnswerError, StatusError, post
from tests.proxy import proxy_for
from tests.stand_in import standing_in

SECRET = "made-up-secret"


@pytest.fixture
def server():
    with standing_in(lambda request: request.body) as server:
        yield server


@pytest.mark.parametrize("scheme", ["http", "socks5", "socks5h"])
def test_a_request_goes_through_the_proxy(server, monkeypatch, scheme):
    with proxy_for(server.server_port, scheme, monkeypatch) as proxy:
        assert post("http://chat.test/hook", b"[1]", {}, 10) == b"[1]"
    assert proxy.hosts == ["chat.test"]


@pytest.mark.parametrize("scheme", ["http", "socks5", "socks4"])
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_loopback_never_goes_through_the_proxy(server, monkeypatch, scheme, host):
    with proxy_for(None, scheme, monkeypatch) as proxy:
        assert post(f"http://{host}:{server.server_port}", b"[1]", {}, 10) == b"[1]"
    assert proxy.hosts == []


@pytest.mark.parametrize("is_silent", [False, True])
@pytest.mark.parametrize(
    ("scheme", "named"), [("http", "the proxy"), ("socks5", "SOCKS"), ("socks4", "socks5://")]
)
def test_a_proxy_that_fails_is_named_and_nothing_arrived(monkeypatch, scheme, named, is_silent):
    with proxy_for(None, scheme, monkeypatch) as proxy:
        proxy.is_silent = is_silent
        with pytest.raises(NoAnswerError, match=named) as caught:
            post(f"https://chat.test/{SECRET}", b"[1]", {}, 0.3)
    assert not caught.value.may_have_arrived
    assert SECRET not in str(caught.value) and "chat.test" not in str(caught.value)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_a_certificate_must_be_trusted(server, monkeypatch, tmp_path):
    make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -days 2"
    names = ["-subj", "/CN=chat.test", "-addext", "subjectAltName=DNS:chat.test"]
    subprocess.run([*make.split(), *names], cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    server.socket = context.wrap_socket(server.socket, server_side=True)
    with proxy_for(server.server_port, "http", monkeypatch):
        with pytest.raises(NoAnswerError, match="certificate is not trusted"):
            post("https://chat.test/", b"[1]", {}, 10)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
        assert post("https://chat.test/", b"[1]", {}, 10) == b"[1]"


def test_a_redirect_is_not_followed(server):
    server.replies.append((307, {"Location": "/elsewhere"}, {}))
    with pytest.raises(StatusError, match="307"):
        post(server.url, b"[1]", {}, 10)
    assert len(server.requests) == 1


def test_a_reply_past_the_limit_is_refused(server, monkeypatch):
    monkeypatch.setattr(http_client, "_MAX_REPLY_BYTES", 2)
    with pytest.raises(NoAnswerError, match="too large") as caught:
        post(server.url, b"[1]", {}, 10)
    assert caught.value.may_have_arrived


def test_no_log_repeats_the_address(server, caplog):
    with caplog.at_level(logging.DEBUG):
        post(f"{server.url}/{SECRET}", b"[1]", {}, 10)
    assert caplog.text and SECRET not in caplog.text
