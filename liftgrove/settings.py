"""What an operator may set, by `LIFTGROVE_<NAME>` variables and `REDIS_URL`."""

import ipaddress
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Annotated, Literal, Self

import msgspec
from standardwebhooks import Webhook

from liftgrove.errors import InputError

Positive = Annotated[int, msgspec.Meta(gt=0)]
Count = Annotated[int, msgspec.Meta(ge=0)]
MEGABYTE = 1 << 20


@dataclass(frozen=True)
class Settings:
    data_dir: str = "liftgrove-data"
    store_url: str = ""  # s3://bucket/prefix, or empty for a folder in `data_dir`
    redis_url: str = field(default="", repr=False)
    read_keys: str = field(default="", repr=False)  # comma-separated
    write_keys: str = field(default="", repr=False)
    webhook_hosts: str = ""  # comma-separated; with none, webhooks are refused
    webhook_secrets: str = field(default="", repr=False)
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    api_processes: Positive = 2
    max_queued_jobs: Positive = 1000
    job_seconds: Positive = 6 * 3600
    job_memory_bytes: Count = 0  # 0 is nine tenths of the machine's memory
    job_lease_seconds: Positive = 10
    drain_seconds: Positive = 25
    cache_bytes: Count = 256 * MEGABYTE
    process_cache_bytes: Count = 512 * MEGABYTE

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> Self:
        given = {}
        for setting in fields(cls):
            variable = variable_name(setting.name)
            if text := environment.get(variable):
                try:
                    given[setting.name] = msgspec.convert(text, setting.type, strict=False)
                except msgspec.ValidationError as error:
                    raise InputError("bad_setting", f"{variable}: {error}.") from error
        settings = cls(**given)
        if settings.webhook_hosts:
            _check_secrets(listed(settings.webhook_secrets))
        return settings

    @property
    def scopes(self) -> dict[str, str]:
        """The scope of each API key. A write key may also read."""
        by_scope = (("read", self.read_keys), ("write", self.write_keys))
        return {key: scope for scope, keys in by_scope for key in listed(keys)}


def listed(setting: str) -> list[str]:
    return setting.replace(",", " ").split()


def _check_secrets(secrets: list[str]) -> None:
    try:
        signers = [Webhook(secret) for secret in secrets]
    except Exception:
        signers = []
    if not signers:
        detail = (
            "LIFTGROVE_WEBHOOK_HOSTS needs LIFTGROVE_WEBHOOK_SECRETS, each whsec_ and then base64. "
            "Make one with: echo whsec_$(openssl rand -base64 32)"
        )
        raise InputError("bad_setting", detail)


def variable_name(setting: str) -> str:
    return "REDIS_URL" if setting == "redis_url" else f"LIFTGROVE_{setting.upper()}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
