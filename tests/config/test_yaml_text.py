from pathlib import Path

import pytest

from qpg_cli.config.loading import load_config

CLEAN = "name: été\ndata:\n  assets: [ON, 0700]\n  start: 2020-01-31\n"
ALIASES = ", ".join(f"&a{n + 1} [*a{n}, *a{n}, *a{n}, *a{n}]" for n in range(15))
CHAIN = ", ".join(f"&a{n + 1} [*a{n}]" for n in range(100))


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        CLEAN.replace("\n", " \r\n").encode(),
        CLEAN.replace(": ", ":\u00a0").replace("  ", "\u00a0\u00a0").encode(),
        f"```yaml\n{CLEAN}```\n".encode(),
        *(
            CLEAN.replace("2020-01-31", day).encode()
            for day in ("31/01/2020", "Jan 31, 2020", "20200131")
        ),
    ],
)
def test_a_resaved_config_means_the_same(content):
    Path("clean.yaml").write_bytes(CLEAN.encode())
    Path("resaved.yaml").write_bytes(content)
    assert load_config("resaved.yaml") == load_config("clean.yaml")


@pytest.mark.parametrize(
    "value",
    ["[" * 5000, f"[&a0 x, {ALIASES}]", f"[&a0 x, {CHAIN}]", "[&a [*a]]"],
    ids=["deep", "aliases", "chain", "loop"],
)
def test_unbounded_yaml_is_refused_in_a_file_and_in_set(qpg, value):
    Path("bad.yaml").write_text(f"name: {value}")
    assert qpg("fetch", "bad.yaml").refused("limit")
    assert qpg("fetch", "smoke", settings=[f"data.assets={value}"]).refused("limit")
