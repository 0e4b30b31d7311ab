"""Checks one report as Chromium lays it out, and saves a screenshot at each width."""

import argparse
import importlib
import shutil
import sys
from pathlib import Path
from typing import Any

WIDTHS = {"desktop": 1280, "phone": 360}

# Runs in the page, and returns what is wrong with it.
FLAWS = """() => {
    const flaws = [];
    const page = document.documentElement;
    if (page.scrollWidth > page.clientWidth) flaws.push(`the page is ${page.scrollWidth} px wide`);
    if (document.querySelector("script, img, iframe, link")) flaws.push("markup got into the page");
    if (!document.querySelector("main > .verdict:first-child")) flaws.push("the verdict is not first");
    if (document.querySelector("section:not(#fleet, #trend)").id !== "summary")
        flaws.push("the summary is not first");
    for (const link of document.querySelectorAll("a"))
        if (!document.querySelector(link.hash)) flaws.push(`${link.hash} leads nowhere`);
    for (const figure of document.querySelectorAll(".tiles b"))
        if (figure.scrollWidth > figure.clientWidth) flaws.push(`${figure.textContent} outgrows its tile`);
    for (const table of document.querySelectorAll("#fleet .scroll"))
        if (table.scrollWidth > table.clientWidth) flaws.push("the fleet's table has to be scrolled");
    for (const chart of document.querySelectorAll("svg:not(details svg)")) {
        const name = chart.getAttribute("aria-label"), frame = chart.getBoundingClientRect();
        const texts = [...chart.querySelectorAll("text")].filter(text => text.textContent.trim());
        if (!texts.some(text => /\\(.+\\)/.test(text.textContent))) flaws.push(`${name}: no unit`);
        const zoom = frame.width / chart.viewBox.baseVal.width;
        const boxes = texts.map(text => text.getBoundingClientRect());
        texts.forEach((text, at) => {
            const box = boxes[at], words = `${name}: "${text.textContent.trim()}"`;
            const pixels = parseFloat(getComputedStyle(text).fontSize) * zoom;
            if (pixels < 10) flaws.push(`${words} is ${pixels} px high`);
            if (box.left < frame.left - 2 || box.right > frame.right + 2 || box.top < frame.top - 2
                || box.bottom > frame.bottom + 2) flaws.push(`${words} is cut off`);
            const overlaps = other => Math.min(box.right, other.right) - Math.max(box.left, other.left) > 2
                && Math.min(box.bottom, other.bottom) - Math.max(box.top, other.top) > 2;
            if (boxes.slice(at + 1).some(overlaps)) flaws.push(`${words} overlaps another label`);
        });
    }
    return flaws;
}"""


def flaws_at(browser: Any, width: str, args: argparse.Namespace) -> list[str]:
    page = browser.new_context(viewport={"width": WIDTHS[width], "height": 800}, offline=True).new_page()
    address = args.page.resolve().as_uri()
    flaws: list[str] = []
    requested: list[str] = []
    page.on("request", lambda request: requested.append(request.url))
    page.on("console", lambda message: flaws.append(f"console: {message.text}"))
    page.goto(address)
    flaws += [f"asks for {url}" for url in requested if url != address]
    flaws += page.evaluate(FLAWS)
    flaws += [f"does not show {text!r}" for text in args.shows if text not in page.inner_text("body")]
    charts = page.locator("svg:not(details svg)").count()
    if args.charts not in (None, charts):
        flaws.append(f"has {charts} charts, not {args.charts}")
    page.screenshot(path=args.screenshots / f"{args.page.stem}-{width}.png", full_page=True)
    if width == "desktop" and charts > 0:
        first = page.locator("figure").first.bounding_box()
        top = {"x": 0, "y": 0, "width": WIDTHS[width], "height": first["y"] + first["height"] + 12}
        page.screenshot(path=args.screenshots / f"{args.page.stem}-top.png", full_page=True, clip=top)
    return [f"{args.page.name}, {width}: {flaw}" for flaw in flaws]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("--screenshots", type=Path, required=True)
    parser.add_argument("--charts", type=int, help="how many the page must have")
    parser.add_argument("--shows", action="append", default=[], help="text that must be on the page")
    args = parser.parse_args()
    # By name, so that the type check doesn't need the package.
    with importlib.import_module("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        flaws = [flaw for width in WIDTHS for flaw in flaws_at(browser, width, args)]
    print("\n".join(flaws) or f"{args.page.name}: ok")
    return 1 if flaws else 0


if __name__ == "__main__":
    sys.exit(main())
