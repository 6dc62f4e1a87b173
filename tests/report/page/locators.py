"""Where things are on the page."""


def rows(page, table):
    return page.locator(f"#{table} tbody tr")


def lanes(page):
    return page.locator("#timeline .lane:has(.track)")


def tile(page, title):
    return page.locator("#totals > div", has=page.get_by_text(title, exact=True)).locator("b")


def fact(page, term):
    return page.locator(f"#facts dt:text-is('{term}') + dd")


def turn(part, way="Next"):
    return part.get_by_role("button", name=way, exact=True)
