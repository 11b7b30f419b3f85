"""Imports from a real S3 server, SeaweedFS, which this script starts on loopback with keys that it makes up.

Usage: python tests/s3.py PATH_TO_STEPSIGHT PATH_TO_WEED
"""

import contextlib
import json
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import botocore.config
import botocore.exceptions
import botocore.session

SAMPLES = Path(__file__).resolve().parent.parent / "sample-traces"
KEY_ID, SECRET = secrets.token_hex(8), secrets.token_hex(16)
KEYS = {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextlib.contextmanager
def seaweed(weed: str, folder: Path) -> Iterator[str]:
    identity = {"name": "test", "credentials": [{"accessKey": KEY_ID, "secretKey": SECRET}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [f"-{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = free_ports(len(names))
    flags = "-ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.volumeSizeLimitMB=64 -volume.max=32"
    flags += " -volume.minFreeSpace=0 -dir=. -s3 -s3.config=s3.json -s3.port.iceberg=0"
    flags += " -s3.localSocket=s3.sock -filer.localSocket=filer.sock"
    command = [weed, "server", *flags.split(), *(f"{name}={port}" for name, port in zip(names, ports, strict=True))]
    with (folder / "weed.log").open("w") as log:
        environment = {"HOME": str(folder), "TMPDIR": str(folder)}
        server = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
    try:
        yield f"http://127.0.0.1:{ports[0]}"
    except Exception:
        print((folder / "weed.log").read_text()[-2000:], file=sys.stderr)
        raise
    finally:
        server.kill()
        server.wait()


class Lab:
    """A bucket, filled through AWS's own library, and a machine that reads it."""

    def __init__(self, binary: str, folder: Path, endpoint: str) -> None:
        self.binary, self.folder, self.endpoint = binary, folder, endpoint
        session = botocore.session.Session()
        for name in "config_file", "credentials_file":
            session.set_config_variable(name, str(folder / "none"))
        self.s3 = session.create_client(
            "s3",
            region_name="us-east-1",
            endpoint_url=endpoint,
            aws_access_key_id=KEY_ID,
            aws_secret_access_key=SECRET,
            config=botocore.config.Config(proxies={}, retries={"total_max_attempts": 1}),
        )
        deadline = time.monotonic() + 180
        while not self.is_ready():
            assert time.monotonic() < deadline, "SeaweedFS did not start"
            time.sleep(0.5)

    def is_ready(self) -> bool:
        try:
            if not self.s3.list_buckets()["Buckets"]:
                self.s3.create_bucket(Bucket="lab")
            self.put("one/run.json", chat("one"))
        except (botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError):
            return False
        return True

    def put(self, key: str, body: bytes) -> None:
        self.s3.put_object(Bucket="lab", Key=key, Body=body)

    def start(self, workspace: str, *arguments: str, variables: dict[str, str] = KEYS) -> subprocess.Popen[str]:
        environment = {"HOME": str(self.folder), "AWS_ENDPOINT_URL": self.endpoint, **variables}
        command = [self.binary, *arguments, "--json", "--workspace", str(self.folder / workspace)]
        return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def call(self, workspace: str, *arguments: str, status: int = 0, variables: dict[str, str] = KEYS) -> list[Any]:
        process = self.start(workspace, *arguments, variables=variables)
        printed, told = process.communicate(timeout=300)
        assert process.returncode == status, f"{arguments}: {printed}{told}"
        assert SECRET not in printed + told
        return [json.loads(line) for line in printed.splitlines()]

    def counts(self, workspace: str, *arguments: str, variables: dict[str, str] = KEYS) -> tuple[int, ...]:
        [summary] = self.call(workspace, *arguments, variables=variables)
        return tuple(summary[key] for key in ("downloaded", "added", "updated", "unchanged"))


def chat(task: str) -> bytes:
    messages = [{"role": "user", "content": task}, {"role": "assistant", "content": "Done."}]
    return json.dumps({"messages": messages}).encode() + b"\n"


def check_same_as_a_folder(lab: Lab) -> None:
    for path in SAMPLES.rglob("*"):
        if path.is_file():
            lab.put(f"samples/{path.relative_to(SAMPLES).as_posix()}", path.read_bytes())
    lab.put("samples-old/other.json", chat("not under the prefix"))
    lab.call("local", "import", str(SAMPLES))
    lab.call("remote", "s3://lab/samples")
    local, remote = ([(run["id"], run["name"]) for run in lab.call(name, "search")] for name in ("local", "remote"))
    assert len(local) > 20 and sorted(local) == sorted(remote)
    assert lab.call("local", "raters") == lab.call("remote", "raters")


def check_pages_and_changes(lab: Lab) -> None:
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: lab.put(f"many/{number}.png", b""), range(1000)))
    odd = ["x a+b.json", "x ü%20&=?#.json", "x/deep/er.json"]
    for name in odd:
        lab.put(f"many/{name}", chat(name))
    lab.put("many/weights.safetensors", b"large")
    assert lab.counts("many", "import", "s3://lab/many/") == (1003, 3, 0, 0)
    assert lab.counts("many", "import", "s3://lab/many/") == (0, 0, 0, 3)
    lab.put(f"many/{odd[0]}", chat(odd[0]) + chat("a second run"))
    lab.s3.delete_object(Bucket="lab", Key=f"many/{odd[1]}")
    assert lab.counts("many", "import", "s3://lab/many")[:2] == (1, 1)
    assert len(lab.call("many", "search")) == 4
    assert lab.counts("single", "import", f"s3://lab/many/{odd[2]}") == (1, 1, 0, 0)


def check_following(lab: Lab) -> None:
    lab.put("live/1.json", chat("first"))
    with lab.start("live", "import", "--watch", "s3://lab/live") as process, ThreadPoolExecutor(1) as pool:
        try:
            assert process.stdout and json.loads(pool.submit(process.stdout.readline).result(120))["added"] == 1
            lab.put("live/2.json", chat("second"))
            news = json.loads(pool.submit(process.stdout.readline).result(120))
            assert (news["downloaded"], news["added"]) == (1, 1)
        finally:
            process.kill()


def check_profiles(lab: Lab) -> None:
    (lab.folder / ".aws").mkdir()
    (lab.folder / "keys.json").write_text(json.dumps({"Version": 1, "AccessKeyId": KEY_ID, "SecretAccessKey": SECRET}))
    (lab.folder / ".aws/credentials").write_text(f"[lab]\naws_access_key_id = {KEY_ID}\naws_secret_access_key={SECRET}\n")
    (lab.folder / ".aws/config").write_text(
        f"[profile lab]\nregion = eu-west-1\n[profile program]\ncredential_process = /bin/cat {lab.folder}/keys.json\n"
    )
    for profile in "lab", "program":
        assert lab.counts(profile, "import", "s3://lab/one", variables={"AWS_PROFILE": profile}) == (1, 1, 0, 0)


def check_errors(lab: Lab) -> None:
    lab.call("errors", "import", "s3://lab/one")
    for address, variables, words in [
        ("s3://lab/one", KEYS | {"AWS_SECRET_ACCESS_KEY": "wrong"}, "the secret key in the AWS_* variables is wrong"),
        ("s3://lab/one", KEYS | {"AWS_ACCESS_KEY_ID": "wrong"}, "does not know the access key"),
        ("s3://lab/one", {}, "no keys were found"),
        ("s3://lab/one", {"AWS_PROFILE": "absent"}, "there is no AWS profile `absent`"),
        ("s3://absent/one", KEYS, "there is no bucket `absent`"),
        ("s3://lab/on", KEYS, "no object has this key"),
    ]:
        [summary] = lab.call("errors", "import", address, status=1, variables=variables)
        [problem] = summary["problems"]
        assert problem["path"] == address and words in problem["message"], problem
    assert lab.counts("errors", "import", "s3://lab/one") == (0, 0, 0, 1)


def main() -> None:
    binary, weed = (str(Path(path).resolve()) for path in sys.argv[1:])
    with tempfile.TemporaryDirectory() as folder, seaweed(weed, Path(folder)) as endpoint:
        lab = Lab(binary, Path(folder), endpoint)
        for check in check_same_as_a_folder, check_pages_and_changes, check_following, check_profiles, check_errors:
            check(lab)
            print(f"{check.__name__}: ok")


if __name__ == "__main__":
    main()
