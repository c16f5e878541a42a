"""Where a webhook may go, and how it is signed (https://www.standardwebhooks.com)."""

from datetime import UTC, datetime

import httpx
from standardwebhooks import Webhook

from liftgrove.errors import InputError
from liftgrove.settings import Settings, listed

DEFAULT_PORTS = {"http": 80, "https": 443}


def checked_destination(text: str, settings: Settings) -> httpx.URL:
    """Parsed by the client that will send to it, so that the two cannot disagree on the host."""
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in DEFAULT_PORTS or not url.raw_host or url.userinfo:
        detail = "Webhook-Url must be an http or https address, with no user name or password."
        raise InputError("bad_webhook", detail, "Webhook-Url")
    host = url.raw_host.decode()
    host = f"[{host}]" if ":" in host else host
    names = {host, f"{host}:{url.port or DEFAULT_PORTS[url.scheme]}"}
    if names.isdisjoint(listed(settings.webhook_hosts.lower())):
        detail = "Webhooks may not go there. The operator lists hosts in LIFTGROVE_WEBHOOK_HOSTS."
        raise InputError("webhook_host_not_allowed", detail, "Webhook-Url")
    return url


def signed_headers(message_id: str, body: bytes, settings: Settings) -> dict[str, str]:
    """One signature for each secret, so that receivers can change theirs at leisure."""
    now, secrets = datetime.now(UTC), listed(settings.webhook_secrets)
    return {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(Webhook(s).sign(message_id, now, body) for s in secrets),
    }
