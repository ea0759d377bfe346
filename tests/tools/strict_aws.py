"""strict_aws.py PORT: a stand-in for S3 and STS on loopback, which checks signatures and checksums.

Every key ID has the same secret, and the bucket is in the region that ./region names. Each object
adds a line of JSON to ./stored, and each request to STS one to ./asked. STS calls its keys
ROLEKEY1, ROLEKEY2 and so on. These files change the answers:

    lifetime    seconds for which new keys are valid
    revoked     key IDs that have expired
    sts-refuses
"""

import base64
import hashlib
import hmac
import json
import re
import sys
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qsl

SECRET = "open/Sesame+0123"
SESSION_TOKEN = "Session/Token+" * 150 + "=="
AUTHORIZATION = (
    r"AWS4-HMAC-SHA256 Credential=([^/]+)/(\d+/([^/]+)/s3/aws4_request), ?"
    r"SignedHeaders=([^,]+), ?Signature=(\w+)"
)


def setting(name: str, default: str) -> str:
    return Path(name).read_text().strip() if Path(name).exists() else default


def append(name: str, record: dict[str, str]) -> int:
    """Returns the number of its line."""
    with Path(name).open("a") as log:
        print(json.dumps(record), file=log)
    return len(Path(name).read_text().splitlines())


def element(name: str, **children: str) -> str:
    inside = "".join(f"\n  <{key}>{text}</{key}>" for key, text in children.items())
    return f"<{name}>{inside}\n</{name}>"


class Handler(BaseHTTPRequestHandler):
    def answer(self, status: int, body: str = "") -> None:
        self.send_response_only(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def refuse(self, status: int, code: str, message: str, **more: str) -> None:
        self.answer(status, element("Error", Code=code, Message=message, **more))

    def signature(self, scope: str, signed: str) -> str:
        headers = "".join(f"{name}:{self.headers[name]}\n" for name in signed.split(";"))
        payload = self.headers["x-amz-content-sha256"]
        request = "\n".join(["PUT", self.path, "", headers, signed, payload])
        digest = hashlib.sha256(request.encode()).hexdigest()
        text = "\n".join(["AWS4-HMAC-SHA256", self.headers["x-amz-date"], scope, digest])
        key = f"AWS4{SECRET}".encode()
        for part in [*scope.split("/"), text]:
            key = hmac.digest(key, part.encode(), "sha256")
        return key.hex()

    def do_PUT(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        match = re.fullmatch(AUTHORIZATION, self.headers["Authorization"])
        assert match
        key_id, scope, region, signed, signature = match.groups()
        token = self.headers.get("x-amz-security-token", "")
        right_region = setting("region", "us-east-1")
        checksum = base64.b64encode(hashlib.md5(body).digest()).decode()
        if region != right_region:
            self.refuse(400, "AuthorizationHeaderMalformed", "Wrong region", Region=right_region)
        elif signature != self.signature(scope, signed):
            self.refuse(403, "SignatureDoesNotMatch", "Wrong signature", AWSAccessKeyId=key_id)
        elif key_id in setting("revoked", "").split():
            self.refuse(400, "ExpiredToken", f"{token} has expired", Token=token)
        elif key_id.startswith("ROLEKEY") and token != SESSION_TOKEN:
            self.refuse(400, "InvalidToken", "Wrong token")
        elif self.headers["Content-MD5"] != checksum or "content-md5" not in signed:
            self.refuse(400, "InvalidRequest", "Object Lock requires a checksum")
        else:
            append("stored", {"path": self.path, "id": key_id, "token": token})
            self.answer(200)

    def do_POST(self) -> None:
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        assert (form["Action"], form["Version"]) == ("AssumeRoleWithWebIdentity", "2011-06-15")
        assert re.fullmatch(r"[\w+=,.@-]{2,64}", form["RoleSessionName"])
        assert self.headers["Content-Type"] == "application/x-www-form-urlencoded"
        if Path("sts-refuses").exists():
            self.refuse(400, "InvalidIdentityToken", f"Bad token {form['WebIdentityToken']}")
            return
        end = datetime.now(UTC) + timedelta(seconds=int(setting("lifetime", "3600")))
        keys = element(
            "Credentials",
            AccessKeyId=f"ROLEKEY{append('asked', form | {'path': self.path})}",
            SecretAccessKey=SECRET,
            SessionToken=SESSION_TOKEN,
            Expiration=end.strftime("%Y-%m-%dT%H:%M:%SZ"),
        )
        result = element("AssumeRoleWithWebIdentityResponse", AssumeRoleWithWebIdentityResult=keys)
        self.answer(200, result)


HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
