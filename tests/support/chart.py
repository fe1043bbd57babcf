# SPDX-License-Identifier: MIT
"""Steps on the viewer's chart that several tests take."""


def row_of(page, source, thread=0):
    return page.module("trace", f"m.rowAt('{source}', {thread}).id")


def width(page):
    return page.state["to"] - page.state["from"]


def click_at(page, at, row, kind="spans", depth=0):
    page.pointer_at(*page.offset_of(at, row, kind, depth)).click().perform()
    return page.settle()


def details_of(page):
    """Of two lines with one title this has the later."""
    return dict(zip(page.texts("#details th"), page.texts("#details td")))


def labels(page, selector="#labels div"):
    """From the top down, each with where it says that it is."""
    return page.driver.execute_script("""return [...document.querySelectorAll(arguments[0])]
        .sort((a, b) => a.offsetTop - b.offsetTop)
        .map(label => `${label.dataset.within} ${label.textContent}`.trim())""", selector)


def label(page, name):
    return page.driver.execute_script("""return [...document.querySelectorAll('#labels div')].reverse()
        .find(label => `${label.dataset.within} ${label.textContent}`.trim() === arguments[0])""", name)
