"""Reading a page as its user sees it."""


def column(page, name):
    index = page.locator(".points th").all_inner_texts().index(name) + 1
    return page.locator(f".points td:nth-child({index})").all_inner_texts()


def figure(page, name):
    return page.locator("figure", has=page.get_by_role("group", name=name))


def selected(page):
    cells = page.locator("tr[aria-selected=true] td").all_inner_texts()
    return dict(zip(page.locator(".points th").all_inner_texts(), cells, strict=True))
