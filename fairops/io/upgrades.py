"""The pages and report folders of releases that did not mark what they wrote."""

import re
from pathlib import Path

from fairops.io.ownership import mark, role_of

_FOOTER = b"<footer>Made by fairops 0.1.0.</footer>\n</body>\n</html>"
_LATER_PAGE = b'<meta name="generator" content="fairops">'
_PARTS = re.compile(
    r"certificate\.json|tables/(leaderboard|recommendation|folds|verdicts|(subgroup_)?comparisons"
    r"|groups|impact_ratios|policies|efficiency|published|ranks|friedman|left_out)\.(csv|md|tex)"
    r"|figures/(ranks|.+-(baseline|forest|trade-off|curve))-[\w-]+\.(pdf|png)"
)
_WRITING_SECONDS = 5


def is_old_page(path: Path) -> bool:
    if path.suffix.lower() not in (".html", ".htm") or not path.is_file():
        return False
    try:
        page = path.read_bytes().replace(b"\r\n", b"\n")
    except OSError:
        return False
    return page.rstrip().endswith(_FOOTER) and _LATER_PAGE not in page


def adopt_old_report(folder: Path) -> None:
    """Mark the files that came with an old page. One that is newer than it has been edited."""
    if not is_old_page(page := folder / "report.html"):
        return
    latest = page.stat().st_mtime + _WRITING_SECONDS
    for path in (*folder.glob("*.json"), *folder.glob("tables/*"), *folder.glob("figures/*")):
        named = _PARTS.fullmatch(path.relative_to(folder).as_posix())
        if named and path.is_file() and path.stat().st_mtime <= latest and not role_of(path):
            mark(path, path, "part")
