"""Where a request goes: through the environment's proxy, and to the version that is named."""

import base64
import os
from types import SimpleNamespace

import pytest

import keras_mdf
from keras_mdf import MDFError
from keras_mdf.stage.runners import protocols, serving
from keras_mdf.stage.runners.address import Address
from tests.loopback import refusing_server
from tests.makers import ROOT, blocks


@pytest.fixture(autouse=True)
def _no_proxies_and_no_retries(monkeypatch):
    monkeypatch.setattr(serving, "RETRY_PAUSES", ())
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def refusal(url):
    with pytest.raises(MDFError) as caught:
        keras_mdf.load(ROOT / "tests/stored/savedmodel-1", server=url).predict(blocks(0)[0])
    return str(caught.value)


@pytest.mark.parametrize(
    ("scheme", "variable", "prefix", "asked"),
    [
        ("http", "HTTP_PROXY", "http://", "POST http://{}/v1/models/mdf:predict"),
        ("http", "http_proxy", "", "POST http://{}/v1/models/mdf:predict"),
        ("https", "HTTPS_PROXY", "http://", "CONNECT {}"),
    ],
)
def test_rest_goes_through_the_proxy(scheme, variable, prefix, asked, monkeypatch):
    with refusing_server() as (server, direct), refusing_server() as (proxy, proxied):
        monkeypatch.setenv(variable, f"{prefix}me:se%2Fcret@{proxy}")
        said = refusal(f"{scheme}://{server}")
    ((line, headers),) = proxied
    assert (line, direct) == (asked.format(server), [])
    assert base64.b64decode(headers["Proxy-Authorization"].split()[1]) == b"me:se/cret"
    assert headers["Authorization"] is None
    assert f"through the proxy http://{proxy}" in said
    assert "cret" not in said


@pytest.mark.parametrize(
    ("variable", "exempt"),
    [("HTTP_PROXY", "a, 127.0.0.1"), ("HTTP_PROXY", "*"), ("HTTPS_PROXY", "")],
)
def test_other_requests_go_straight_to_the_server(variable, exempt, monkeypatch):
    with refusing_server() as (server, direct), refusing_server() as (proxy, proxied):
        monkeypatch.setenv(variable, proxy)
        monkeypatch.setenv("NO_PROXY", exempt)
        refusal(f"http://{server}")
    assert ([line for line, _ in direct], proxied) == (["POST /v1/models/mdf:predict"], [])


def test_a_proxy_of_another_kind_is_refused_unless_the_host_is_exempt(monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "socks5://127.0.0.1:1080")
    address = Address.parse("http://[::1]:8501")
    with pytest.raises(MDFError, match="HTTP_PROXY must have the form"):
        address.proxy()
    monkeypatch.setenv("NO_PROXY", "::1")
    assert address.proxy() is None


@pytest.mark.parametrize(
    ("path", "spec"),
    [
        ("", 'name: "mdf"'),
        ("/mine/", 'name: "mine"'),
        ("/mine/versions/12", 'name: "mine" version { value: 12 }'),
        ("/versions/0", 'name: "mdf" version { }'),
        ("/v1/models/mine/labels/stable", 'name: "mine" version_label: "stable"'),
    ],
)
def test_a_grpc_address_may_name_a_version_or_a_label(path, spec, monkeypatch):
    asked = []

    def predict(request, **_):
        asked.append(" ".join(str(request.model_spec).split()))
        return SimpleNamespace(outputs={})

    monkeypatch.setattr(protocols, "_stub", lambda *_: SimpleNamespace(Predict=predict))
    protocols.call_grpc(Address.parse(f"grpc://127.0.0.1{path}"), 1, "", {})
    assert asked == [spec]
