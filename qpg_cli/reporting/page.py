"""One self-contained HTML page: no scripts, and nothing loaded from elsewhere."""

from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from qpg_cli import __version__
from qpg_cli.files.atomic import write_bytes, write_text
from qpg_cli.reporting.content import Section, cell_text


def page_html(title: str, sections: Sequence[Section]) -> str:
    environment = Environment(
        loader=PackageLoader("qpg_cli.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(cell=cell_text, base64=lambda png: b64encode(png).decode())
    template = environment.get_template("page.html")
    return template.render(title=title, sections=sections, version=__version__)


def write_report(
    folder: Path, title: str, sections: Sequence[Section], file: str = "report.html"
) -> Path:
    """The page, and each of its pictures under `plots/`."""
    for section in sections:
        for picture in section.pictures:
            write_bytes(folder / "plots" / f"{picture.name}.png", picture.png)
    write_text(folder / file, page_html(title, sections))
    return folder / file
