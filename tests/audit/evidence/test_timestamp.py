import random
from contextlib import suppress

import pytest
from asn1crypto import tsp

from support.authority import Authority
from ward_plugins.audit.evidence.timestamp import check_signature, stamped_time, timestamp_request
from ward_plugins.errors import WardError

MESSAGE = b"a commitment"
GRANTED = b"\x30\x03\x02\x01\x00"


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def response(authority):
    return authority.reply(timestamp_request(MESSAGE), chain=authority.root.read_text())


def with_status(response, status):
    return response.replace(GRANTED, GRANTED[:-1] + bytes([status]), 1)


@pytest.mark.parametrize("status", [0, 1])
@pytest.mark.parametrize("descending", [False, True])
def test_what_openssl_accepts_is_accepted(authority, response, descending, status):
    signed = tsp.TimeStampResp.load(response)["time_stamp_token"]["content"]
    certificates = [each.dump() for each in signed["certificates"]]
    assert len(certificates) == 2 and b"".join(certificates) in response
    ordered = b"".join(sorted(certificates, reverse=descending))
    response = with_status(response.replace(b"".join(certificates), ordered), status)
    (authority.folder / "data").write_bytes(MESSAGE)
    (authority.folder / "reply").write_bytes(response)
    assert b"OK" in authority.openssl("ts -verify -data data -in reply -CAfile root.pem")
    assert stamped_time(response, MESSAGE) and not stamped_time(response, b"other")
    assert check_signature(response, MESSAGE, authority.root) == "CN=Test-Authority"
    with pytest.raises(WardError, match="not validly signed"):
        check_signature(response[:-1] + bytes([response[-1] ^ 1]), MESSAGE, authority.root)


@pytest.mark.parametrize("status", [2, 3, 4, 5])
def test_any_other_status_is_a_refusal(response, status):
    with pytest.raises(WardError, match=f"status {status}"):
        stamped_time(with_status(response, status), MESSAGE)


def test_a_damaged_response_gets_a_message_or_keeps_its_time(authority, response):
    rng, time = random.Random(0), stamped_time(response, MESSAGE)
    for _ in range(300):
        damaged = bytearray(response)
        damaged[rng.randrange(len(damaged))] = rng.randrange(256)
        with suppress(WardError):
            check_signature(bytes(damaged), MESSAGE, authority.root)
            assert stamped_time(bytes(damaged), MESSAGE) == time
