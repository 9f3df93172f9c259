"""The tests' own ways into a bucket, which share no code with the product and meet no fault."""

import io
import uuid

import boto3
from boto3.s3.transfer import TransferConfig
from google.auth.credentials import AnonymousCredentials
from google.cloud.storage import Client

S3_KEYS = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test-secret"}


class Bucket:
    """A new bucket. ``variable`` is the one that points the product at a server."""

    def __init__(self, endpoint):
        self.endpoint, self.name = endpoint, f"lab-{uuid.uuid4().hex[:8]}"
        self.address = f"{self.scheme}://{self.name}"

    def upload(self, folder, prefix):
        for file in folder.rglob("*"):
            if file.is_file():
                self.put(f"{prefix}/{file.relative_to(folder)}", file.read_bytes())
        return f"{self.address}/{prefix}"

    def contents(self, prefix):
        return {name.removeprefix(f"{prefix}/"): self.get(name) for name in self.names(f"{prefix}/")}

    def download(self, prefix, folder):
        for name, content in self.contents(prefix).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return folder


class GoogleBucket(Bucket):
    scheme, variable = "gs", "STORAGE_EMULATOR_HOST"

    def __init__(self, endpoint):
        super().__init__(endpoint)
        client = Client("test", AnonymousCredentials(), client_options={"api_endpoint": endpoint})
        self.bucket = client.create_bucket(self.name)

    def put(self, name, content, encoding=None):
        blob = self.bucket.blob(name)
        blob.content_encoding = encoding
        blob.upload_from_string(content)

    def get(self, name):
        return self.bucket.blob(name).download_as_bytes()

    def names(self, prefix):
        return [blob.name for blob in self.bucket.list_blobs(prefix=prefix)]


class S3Bucket(Bucket):
    scheme, variable = "s3", "AWS_ENDPOINT_URL"

    def __init__(self, endpoint):
        super().__init__(endpoint)
        keys = {name.lower(): key for name, key in S3_KEYS.items()}
        self.bucket = boto3.resource("s3", endpoint_url=endpoint, **keys).create_bucket(Bucket=self.name)

    def put(self, name, content, encoding=None):
        """As the AWS command line does, this sends more than 8 MiB in parts."""
        more = {"ContentEncoding": encoding} if encoding else {}
        self.bucket.upload_fileobj(io.BytesIO(content), name, more, Config=TransferConfig(use_threads=False))

    def get(self, name):
        return self.bucket.Object(name).get()["Body"].read()

    def names(self, prefix):
        return [item.key for item in self.bucket.objects.filter(Prefix=prefix)]
