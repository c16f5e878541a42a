"""A made-up A/B test with a known answer."""

import numpy as np

EXAMPLE_SPEC = {
    "treatment": "variant",
    "outcome": "spend",
    "unit": "user",
    "features": ["tenure_days", "visits", "platform"],
}


def example_csv(rows: int, seed: int = 0) -> bytes:
    """A coupon raises spend by 3 for users in their first 120 days, and cuts it by 1 otherwise."""
    rng = np.random.default_rng(seed)
    tenure, visits = rng.integers(0, 365, rows), rng.poisson(4, rows)
    platform = rng.choice(["android", "ios", "web"], rows)
    treated = rng.random(rows) < 0.5
    effect = np.where(tenure < 120, 3.0, -1.0)
    spend = 20 + visits + 2 * (platform == "ios") + treated * effect + rng.normal(0, 3, rows)
    variant = np.where(treated, "coupon", "control")
    columns = zip(variant, tenure, visits, platform, spend.round(2), strict=True)
    lines = (f"u{row},{','.join(map(str, cells))}\n" for row, cells in enumerate(columns))
    return f"user,variant,tenure_days,visits,platform,spend\n{''.join(lines)}".encode()
