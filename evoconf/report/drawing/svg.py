"""SVG elements, and the finished chart."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from markupsafe import Markup, escape

from evoconf.core.errors import RunError
from evoconf.report.wording import printable, shortened

# These stand out on white and on black, and from each other for colour-blind readers too.
BLUE, ORANGE, GREEN, RED, GREY = "#2f74e0", "#e8890c", "#12a37f", "#dc4747", "#929cab"
PALETTE = (BLUE, ORANGE, GREEN, "#c24fb8", "#45b8e0", RED, "#8a6a48", "#7b61e8", "#a3ad1c", GREY)
INK = "currentColor"  # of the text around the chart, which a dark page changes

_FONTS = "system-ui, 'Segoe UI', Helvetica, Arial, 'Liberation Sans', 'DejaVu Sans', sans-serif"
_TITLE_HEIGHT, _BORDER = 30, 14
_PNG_ZOOM, _PNG_SIDE = 3, 8000


def tag(name: str, *children: str, **attributes: object) -> Markup:
    """An element. Whatever is not itself an element is escaped; `_` in a name becomes `-`."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(_short(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    inside = "".join(one if isinstance(one, Markup) else escape(printable(one)) for one in children)
    return Markup(f"<{name}{written}>{inside}</{name}>" if inside else f"<{name}{written}/>")


def _short(value: object) -> str:
    return f"{round(value, 2):g}" if isinstance(value, float) else printable(str(value))


def text(x: float, y: float, words: str, anchor: str = "middle", **style: object) -> Markup:
    """Centred on `y`."""
    return tag("text", words, x=x, y=y, dy=".35em", text_anchor=anchor, **style)


def stroke(path: str, colour: str, width: float = 1, **style: object) -> Markup:
    return tag("path", d=path, fill="none", stroke=colour, stroke_width=width, **style)


def through(xs: Iterable[float], ys: Iterable[float]) -> str:
    """The path that joins the points."""
    return "M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))


@dataclass(frozen=True, repr=False)
class Chart:
    """A drawn chart. It shows itself in a notebook, and `save` writes it to a file."""

    title: str
    caption: str
    width: float
    height: float
    body: Markup

    def __repr__(self) -> str:
        return f"<Chart {self.title!r}>"

    def inline(self) -> Markup:
        """For a page, which sets the size and the colour of the text."""
        box = f"0 0 {self.width:g} {self.height:g}"
        label = {"role": "img", "aria_label": self.title}
        return tag("svg", self.body, viewBox=box, fill=INK, font_size=13, **label)

    def svg(self) -> str:
        """A file's worth: on white, with its title."""
        width, height = self.width + 2 * _BORDER, self.height + _TITLE_HEIGHT + 2 * _BORDER
        title = shortened(self.title, int(self.width / 8))
        parts = (
            tag("rect", width="100%", height="100%", fill="white"),
            text(_BORDER, _BORDER + 8, title, "start", font_size=15, font_weight=600),
            tag("g", self.body, transform=f"translate({_BORDER} {_BORDER + _TITLE_HEIGHT})"),
        )
        size = {"width": width, "height": height, "viewBox": f"0 0 {width:g} {height:g}"}
        style = {"color": "#1b2330", "fill": INK, "font_family": _FONTS, "font_size": 13}
        return str(tag("svg", *parts, xmlns="http://www.w3.org/2000/svg", **size, **style))

    _repr_svg_ = svg

    def png(self) -> bytes:
        from resvg_py import svg_to_bytes

        # Without a font, resvg would leave out every label and say nothing.
        blank, lettered = (Chart(title, "", 40, 0, Markup()).svg() for title in ("", "x"))
        if svg_to_bytes(svg_string=blank) == svg_to_bytes(svg_string=lettered):
            raise RunError("a PNG needs a font, such as DejaVu Sans; install one, or save an SVG")
        zoom = min(_PNG_ZOOM, _PNG_SIDE / max(self.width, self.height))
        return bytes(svg_to_bytes(svg_string=self.svg(), zoom=zoom))

    def save(self, path: str | Path) -> Path:
        """Write a `.png` or an `.svg` file."""
        path = Path(path)
        if path.suffix.lower() not in (".png", ".svg"):
            raise ValueError(f"a chart is saved as .png or .svg, not as '{path.name}'")
        path.write_bytes(self.png() if path.suffix.lower() == ".png" else self.svg().encode())
        return path
