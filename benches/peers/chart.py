"""Rates as a bar chart in SVG."""

from html import escape

Rates = dict[str, dict[str, float]]


def chart(rates: Rates) -> str:
    """Each group of bars has its own scale."""
    parts, y = [], 0
    for title, found in rates.items():
        y += 28
        parts.append(f'<text x="10" y="{y}" font-weight="bold">{escape(title)}</text>')
        for name, value in found.items():
            y += 19
            width = 400 * value / (max(found.values()) or 1)
            color = "#d95f02" if name.startswith("Belvedere") else "#999"
            parts.append(
                f'<text x="190" y="{y}" text-anchor="end">{escape(name)}</text>'
                f'<rect x="200" y="{y - 12}" width="{width:.0f}" height="15" fill="{color}"/>'
                f'<text x="{206 + width:.0f}" y="{y}">{value:.1f}</text>'
            )
    start = f'<svg xmlns="http://www.w3.org/2000/svg" width="660" height="{y + 15}" font-family="sans-serif"'
    paper = '<rect width="100%" height="100%" fill="#fff"/>'
    return "\n".join([f'{start} font-size="13">', paper, *parts, "</svg>\n"])
