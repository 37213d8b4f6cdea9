"""The HTML page in a real browser, and what the other formats do with the same awkward project."""

import shutil

import pytest

OFFLINE = "disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
MARKUP = "</code><img src=x onerror=alert(1)><script>alert(2)</script>"
PROJECT = {
    "pyproject.toml": "[tool.loopfuse]\nmax-usd = 1",
    "<b>&amp;.py": f"""
        from anthropic import Anthropic

        client = Anthropic()

        def ask(messages, model="claude-sonnet-4-5"):
            return client.messages.create(model=model, messages=messages)

        def small(text):
            return ask(text)

        def large(messages):
            for _ in range(20):
                for _ in range(10):
                    messages.append(ask(messages))

        def endless(text):
            while ask(text) != "{MARKUP}":
                pass

        def odd(text):
            for _ in text["<i>'"]:
                ask(text, model="{MARKUP}\\x1b[2J")
        """,
}


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    assert chromium, "these tests need `chromium` on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[f"--{flag}" for flag in OFFLINE.split()])


@pytest.fixture
def page(browser, bounds, tmp_path):
    file = tmp_path / "bounds.html"
    bounds(PROJECT, "-o", str(file), form="html")
    page, events = browser.new_page(), []
    for event in ("request", "console", "pageerror"):
        page.on(event, lambda happened: events.append(getattr(happened, "url", happened)))
    page.goto(file.as_uri())
    yield page
    assert events == [file.as_uri()]
    page.close()


@pytest.mark.slow
def test_entry_points_are_ranked_by_cost_and_open_on_a_click(page):
    assert page.locator(".name b").all_inner_texts()[:2] == ["endless", "large"]
    assert page.locator(".entry").nth(1).locator(".figure").all_inner_texts() == ["600", "40.8 million", "$124"]
    last = page.locator(".entry").last
    assert not last.locator(".drawing").is_visible()
    last.locator("summary").click()
    assert last.locator(".drawing").is_visible()


@pytest.mark.slow
def test_a_loop_is_drawn_round_what_it_repeats(page):
    steps = page.locator(".entry").nth(1).locator(".step")
    assert [text[2:] for text in steps.first.locator(".badge").all_inner_texts()[:2]] == ["20", "10"]
    outer, inner, call = (each.bounding_box() for each in steps.all())
    assert outer["x"] < inner["x"] < call["x"]
    assert outer["height"] > inner["height"] > call["height"]


@pytest.mark.slow
def test_the_plot_rises_ever_faster_to_the_limit(page):
    plot = page.locator(".entry").nth(1).locator("svg")
    points = plot.locator(".curve").evaluate("line => [...line.points].map(point => [point.x, point.y])")
    first, last = ((a[1] - b[1]) / (b[0] - a[0]) for a, b in (points[:2], points[-2:]))
    assert 0 < first < last
    assert plot.locator("text.limit").text_content() == "$124 at 20"


@pytest.mark.slow
def test_code_and_names_stay_text(page):
    assert page.locator("script, img, .case i, .place b").count() == 0
    assert MARKUP in page.locator("#cycles pre").first.inner_text()
    assert MARKUP in page.locator("#assumptions table").inner_text()
    assert page.locator(".name .place").first.inner_text().startswith("<b>&amp;.py:")


@pytest.mark.slow
@pytest.mark.parametrize("width", [360, 1280])
def test_nothing_runs_off_the_side(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_page_holds_no_markup_of_the_projects(bounds):
    html = bounds(PROJECT, form="html")
    assert "&lt;img src=x" in html
    assert "<img" not in html
    assert html.isascii()


def test_the_text_holds_no_control_character_of_the_projects(bounds):
    text = bounds(PROJECT, "--color", "always", form="text")
    assert "\\x1b[2J" in text
    assert "\x1b[2J" not in text


@pytest.mark.parametrize("form", ["text", "html"])
def test_a_project_with_no_model_call(bounds, form):
    assert "0 entry points and 0 cycles in 1 file." in bounds("print('Hello')", form=form)


def test_each_cycle_has_its_verdict_and_proof(bounds):
    cycles = bounds(PROJECT)["cycles"]
    assert [(cycle["verdict"], cycle["passes"]) for cycle in cycles] == [
        ("unbounded", None),
        ("bounded", 20),
        ("bounded", 10),
        ("bounded", None),
    ]
    assert (cycles[1]["limit"]["value"], cycles[1]["limit"]["set_at"]["line"]) == (20, 13)
