"""RFC 3161 timestamps: an authority's signed statement that some bytes existed at some time."""

import hashlib
import os
from datetime import datetime
from pathlib import Path

import httpx
from asn1crypto import cms, parser, tsp
from cryptography import x509
from rfc3161_client import (
    HashAlgorithm,
    PKIStatus,
    TimestampRequestBuilder,
    TimeStampResponse,
    VerificationError,
    VerifierBuilder,
    decode_timestamp_response,
)

from ward_plugins.errors import WardError

MAX_BYTES = 2**20
_TIMEOUT = 30.0


def timestamp_request(message: bytes) -> bytes:
    # No nonce: replaying an old response for the same message only proves an earlier time.
    builder = TimestampRequestBuilder(message, HashAlgorithm.SHA256, nonce=False)
    return builder.build().as_bytes()


def fetch_timestamp(url: str, message: bytes) -> bytes:
    """The authority's response. It is sent a hash of `message` and nothing else."""
    headers = {"Content-Type": "application/timestamp-query"}
    request, response = timestamp_request(message), b""
    # Errors name neither the URL nor httpx's message, which may hold a password.
    try:
        with httpx.stream("POST", url, content=request, headers=headers, timeout=_TIMEOUT) as reply:
            if reply.status_code != httpx.codes.OK:
                raise WardError(
                    f"The timestamp authority answered HTTP {reply.status_code}. Check its URL."
                )
            for piece in reply.iter_bytes():
                response += piece
                if len(response) > MAX_BYTES:
                    break
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise WardError(
            f"Cannot reach the timestamp authority ({type(error).__name__}). Check that its URL "
            "is right and starts with http:// or https://, then try again."
        ) from None
    return response


def stamped_time(response: bytes, message: bytes) -> datetime | None:
    """The time that `response` claims for `message`, or None if it is about something else."""
    info = _decode(response).tst_info
    matches = info.message_imprint.message == hashlib.sha256(message).digest()
    return info.gen_time if matches else None


def check_signature(response: bytes, message: bytes, root_file: str | os.PathLike[str]) -> str:
    """The name of the authority, if its certificate leads to one in `root_file`."""
    decoded = _decode(response)
    try:
        VerifierBuilder(roots=_certificates(Path(root_file))).build().verify_message(
            decoded, message
        )
    except VerificationError:
        raise WardError(
            f"The timestamp is not validly signed by a timestamp authority under {root_file}. "
            "Either that is another authority's certificate, or the timestamp was altered."
        ) from None
    (signer,) = decoded.signed_data.signer_infos
    return next(
        certificate.subject.rfc4514_string()
        for certificate in map(x509.load_der_x509_certificate, decoded.signed_data.certificates)
        if (certificate.issuer, certificate.serial_number) == (signer.issuer, signer.serial_number)
    )


def _decode(response: bytes) -> TimeStampResponse:
    try:
        decoded = decode_timestamp_response(_canonical(response))
        decoded.tst_info  # noqa: B018  It is parsed on first use.
    except (ValueError, TypeError, KeyError):
        raise WardError(
            "That is not an RFC 3161 timestamp response. It should be the authority's whole "
            "reply in DER, often a .tsr file."
        ) from None
    return decoded


def _canonical(response: bytes) -> bytes:
    """`response` as rfc3161_client wants it: plainly granted, and with its sets in DER's order.

    Authorities often list certificates in the chain's order. No signature covers what is changed.
    """
    body = parser.parse(response, strict=True)[4]
    split = parser.peek(body)
    status, token = int(tsp.PKIStatusInfo.load(body[:split])["status"]), body[split:]
    if status not in (PKIStatus.GRANTED, PKIStatus.GRANTED_WITH_MODS):
        raise WardError(
            f"The timestamp authority declined the request (status {status}). "
            "Use one that accepts SHA-256 under its default policy."
        )
    signed = cms.ContentInfo.load(token)["content"]
    for field in ("digest_algorithms", "certificates", "crls"):
        members = [member.dump() for member in signed[field]]
        token = token.replace(b"".join(members), b"".join(sorted(members)), 1)
    granted = tsp.PKIStatusInfo({"status": "granted"}).dump()
    return bytes(tsp.TimeStampResp(contents=granted + token).dump())


def _certificates(path: Path) -> list[x509.Certificate]:
    data = path.read_bytes()
    try:
        if b"-----BEGIN" in data:
            return x509.load_pem_x509_certificates(data)
        return [x509.load_der_x509_certificate(data)]
    except ValueError:
        raise WardError(
            f"{path} holds no certificate. Give the authority's root certificate, as PEM or DER."
        ) from None
