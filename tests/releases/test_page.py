"""The HTML report, in headless Chromium."""

import os
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from opconform.harness.judging.severity import Severity
from opconform.harness.results.record import read_results
from opconform.reports.writing import write_reports
from tests.kernels import HOSTILE, HOSTILE_MODULE, SEARCH, buggy, case, tensor, transpose

pytestmark = pytest.mark.releases
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
EXAMPLES = Path(__file__).parents[2] / "examples"
ACTIVATED = os.environ | {"PATH": f"{sysconfig.get_path('scripts')}:{os.defpath}"}
ODD = 'it\'s $(a) `b` "c" #d %20 <é>'
PHONE = {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def browser():
    program = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    assert program, "install Chromium, or set CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a folder's page. No page may raise, log, open a dialog or ask for anything but a file."""
    contexts, problems = [], []

    def open_page(folder, address="", **options):
        contexts.append(browser.new_context(permissions=["clipboard-read", "clipboard-write"], **options))
        page = contexts[-1].new_page()
        page.on("request", lambda request: request.url.startswith(folder.as_uri()) or problems.append(request.url))
        for event in ("dialog", "pageerror", "console"):
            page.on(event, lambda problem: problems.append(problem))
        page.goto((folder / "report.html").as_uri() + address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """A real run: two new findings in our own kernels, a known one in ONNX Runtime, and a target with limits."""
    home = tmp_path_factory.mktemp("small")
    (home / "k.py").write_text(HOSTILE_MODULE)
    limited = f"{EXAMPLES / 'my_partitioner.py'},limits={EXAMPLES / 'npu_limits.toml'}"
    jobs = {
        "a": ["--target", "k.py", "--target", "onnxruntime", "--op", "select_v2", "--dtype", "float32"],
        "b": ["--target", limited],
    }
    for out, options in jobs.items():
        search = [*options, "--op", "transpose", *map(str, SEARCH), "-n", "0", "--out", out]
        subprocess.run([sys.executable, "-m", "opconform", "run", *search], cwd=home)
    subprocess.run([sys.executable, "-m", "opconform", "report", *jobs], cwd=home, env=ACTIVATED)
    return home / "results"


@pytest.fixture(scope="module")
def large(small, tmp_path_factory):
    """That run's findings and searches, copied out to 20 targets with hostile names, 30 ops and 300 bugs."""
    real, folder = read_results(small), tmp_path_factory.mktemp("large")
    names = [f"t{number} &op=x {HOSTILE[:30]},option={'long' * number}" for number in range(20)]
    targets = [replace(real.targets[1], target=name, versions={"t": f"1.{at}"}) for at, name in enumerate(names)]
    cells = [replace(real.cells[op % 5], target=name, op=f"op{op}") for name in names for op in range(30)]
    findings = []
    for at in range(300):
        op, like = (f"op{at % 30}",), real.findings[at % 3]
        like = replace(like, id=f"id{at}", target=names[at // 15], ops=op, searched=op, severity=list(Severity)[at % 5])
        findings += [like] if at % 30 else [like, replace(like, id=f"also{at}", same_as=like.id)]
    write_reports(replace(real, targets=tuple(targets), cells=tuple(cells), findings=tuple(findings)), folder)
    return folder


def shown(page):
    return page.locator(".finding:visible")


def focus_is_in_sight(page):
    return page.evaluate("""() => {
        const {left, top} = document.activeElement.getClientRects()[0];
        return document.activeElement.contains(document.elementFromPoint(left + 4, top + 4));
    }""")


def test_the_top_says_how_each_target_did(visit, small):
    page = visit(small)
    expect(page.locator("h1")).to_have_text("2 new findings, 1 known")
    expect(page.locator("body")).not_to_contain_text("tonight")
    rows = [row.locator("th, td").all_inner_texts()[:5] for row in page.locator("#targets tbody tr").all()]
    release = read_results(small).targets[1].versions["onnxruntime"]
    assert rows[:2] == [["k.py", "unnumbered", "failed", "2", "0"], ["onnxruntime", release, "passed", "0", "1"]]
    expect(page.locator("#targets")).to_be_in_viewport(ratio=1)
    expect(page.locator(".message", has_text="<script>alert(1)</script>")).to_be_visible()
    expect(page.locator(".heat:visible")).to_have_count(0)
    page.locator("#targets").get_by_role("link", name="k.py", exact=True).click()
    expect(page.locator(".heat:visible")).to_contain_text("zero-extent")


def test_wrong_values_are_marked_in_grids_and_limits_show_their_sizes(visit, small):
    page = visit(small)
    card = page.locator("#new [data-kind=wrong-value]")
    expected, actual = (card.locator(f".{side} td").all_inner_texts() for side in ("expected", "actual"))
    differing = [got for want, got in zip(expected, actual, strict=True) if want != got]
    assert card.locator(".actual mark").all_inner_texts() == differing != []
    row = page.locator(".limits tr", has_text="extent at most 4,096")
    assert row.locator(".decision b").all_inner_texts() == ["4,095", "4,096", "4,097"]


def test_it_works_from_the_keyboard_alone(visit, small):
    page = visit(small)
    page.keyboard.type("/alert")
    expect(shown(page)).to_have_count(1)
    page.keyboard.press("Escape")
    expect(shown(page)).to_have_count(3)
    for key in ("Enter", "j", "j", "Enter"):
        page.keyboard.press(key)
    card = page.locator("#known .finding")
    for _ in range(6):  # Past its links.
        if page.evaluate("document.activeElement.matches('button')"):
            break
        page.keyboard.press("Tab")
    expect(card.get_by_role("button", name="Copy the repeat command")).to_be_focused()
    page.keyboard.press("Enter")
    expect(card.locator("[data-copy]").first).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()").startswith(f"opconform replay {small}/findings/onnxruntime-")


def test_the_bar_never_covers_what_has_the_focus(visit, large):
    page = visit(large, "#known", viewport={"width": 900, "height": 600})
    for key in ["k"] * 14 + ["Shift+Tab"] * 14 + ["j"] * 14:
        page.keyboard.press(key)
        assert focus_is_in_sight(page), key
    page.locator("#matrix a").last.click()
    expect(shown(page)).to_have_count(1)
    assert shown(page).bounding_box()["y"] >= sum(page.locator("#bar").bounding_box()[key] for key in ("y", "height"))


def test_every_count_follows_the_filter(visit, large):
    page = visit(large)
    expect(shown(page)).to_have_count(300)
    expect(page.locator("#targets tbody tr")).to_have_count(20)
    page.get_by_label("Kind").select_option("refused")
    page.get_by_label("Severity").select_option("crash")
    expect(shown(page)).to_have_count(20)
    expect(page.locator("#shown")).to_have_text("20 of 300 findings shown")
    expect(page.locator("#new h2")).to_have_text("New findings 20 of 200")
    expect(page.locator("#known")).to_be_hidden()
    assert page.locator("#matrix a:visible").all_inner_texts() == ["1 new"] * 20
    assert page.get_by_label("Status").locator("option").all_inner_texts() == ["All", "new (20)", "known (0)"]
    page.get_by_label("Find", exact=True).fill("no such words")
    expect(page.get_by_text("No finding matches the filter.")).to_be_visible()
    page.get_by_role("button", name="Clear").click()
    expect(shown(page)).to_have_count(300)
    page.locator("#targets a.new").last.click()
    expect(shown(page)).to_have_count(10)
    gap = page.locator("[data-by-op]:visible").first
    whole = int(gap.inner_text())
    page.locator("[name=op]").select_option(gap.locator("..").get_attribute("data-op").split()[0])
    assert 0 < int(gap.inner_text()) < whole


def test_filters_and_findings_have_addresses(visit, large):
    page = visit(large)
    page.locator("#targets a.new").nth(2).click()
    page.get_by_label("Find", exact=True).press_sequentially("id30")
    shown(page).locator("summary").first.click()
    shown(page).locator(".also > summary").click()
    expect(page.locator(".also[open] .grid")).to_have_count(2)

    again = visit(large, "#" + page.url.partition("#")[2])
    expect(shown(again)).to_have_count(1)
    expect(again.locator(".finding[open] .also[open] > summary")).to_be_focused()
    assert focus_is_in_sight(again)
    for count in (1, 1, 10, 300):
        page.go_back()
        expect(shown(page)).to_have_count(count)
    assert (page.url, page.evaluate("scrollY")) == ((large / "report.html").as_uri(), 0)
    page.go_forward()
    expect(shown(page)).to_have_count(10)


def test_a_link_that_is_out_of_date_or_hidden_by_its_filter_still_works(visit, small):
    for address in ("#finding-gone", "#target=gone"):
        page = visit(small, address)
        expect(page.locator("#missing")).to_be_in_viewport()
        expect(shown(page)).to_have_count(3)
    known = page.locator("#known .finding").get_attribute("id")
    expect(visit(small, f"#status=new&{known}").locator("#known .finding[open]")).to_be_in_viewport()


@pytest.mark.parametrize("run", ["small", "large"])
def test_it_fits_a_phone_in_light_and_dark(visit, request, run):
    page = visit(request.getfixturevalue(run), viewport=PHONE)
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    colours = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colours.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(colours) == 2


def test_it_can_be_read_where_scripts_are_blocked(visit, small):
    page = visit(small, java_script_enabled=False)
    expect(shown(page)).to_have_count(3)
    expect(page.locator("#filters")).to_be_hidden()
    page.locator("#new").get_by_role("link", name="findings/").first.click()
    expect(page.locator("body")).to_contain_text('"nodes"')


def paste(page, name, folder, environment):
    page.get_by_role("button", name=f"Copy the {name} command").click()
    line = page.evaluate("navigator.clipboard.readText()")
    return subprocess.run(["bash", "-c", line], cwd=folder, env=environment, capture_output=True, text=True)


def assert_commands_work(page, folder, environment):
    repeated = paste(page, "repeat", folder, environment)
    assert (repeated.returncode, "NEW wrong-shape" in repeated.stdout) == (1, True), repeated
    for name, made in (("export", "bug-*/reproduce.py"), ("keep", "regressions/*.json"), ("adopt", "known.toml")):
        done = paste(page, name, folder, environment)
        assert (done.returncode, len(list(folder.glob(made)))) == (0, 1), done


def test_copied_commands_work_in_any_folder_and_after_the_project_has_moved(visit, write, tmp_path):
    home, elsewhere = tmp_path / ODD, tmp_path / "elsewhere"
    write(f"{ODD}/my 'k'.py", buggy("transpose", "out = out[None]"))
    write(f"{ODD}/c.json", transpose([2, 3]))
    shutil.copy(EXAMPLES / "my_op.py", home)
    unactivated = os.environ | {"PATH": os.defpath}
    replay = ["replay", "c.json", "--target", "my 'k'.py", "--op-file", "my_op.py", "--out", "the results"]
    subprocess.run([sys.executable, "-m", "opconform", *replay], cwd=home, env=unactivated)
    elsewhere.mkdir()
    page = visit(home / "the results")
    expect(page.locator("#moved")).to_be_hidden()
    assert_commands_work(page, elsewhere, unactivated)

    moved = home.rename(tmp_path / f"downloaded {ODD}")
    page = visit(moved / "the results")
    expect(page.locator("#moved")).to_be_visible()
    assert_commands_work(page, moved, ACTIVATED)


def test_two_real_releases_are_compared_and_the_page_leads_to_the_fix(opconform, write, visit):
    """1.20.1 refuses a Pad that crops more than there is, and 1.25.1 does not."""
    targets = ("--target", "onnxruntime==1.25.1", "--target", "onnxruntime==1.20.1")
    write("regressions/crop.json", case("pad", {"x": tensor([14])}, before=[2], after=[-15], mode="constant", value=0))
    ran = opconform("run", *targets, "--op", "pad", "--seed", 1, "--examples", 10, "--no-known")
    page = visit(ran.folder)
    expect(page.locator(".upgrade h2")).to_have_text("Can I upgrade onnxruntime from 1.20.1 to 1.25.1?")
    page.locator(".upgrade details", has_text="Fixes").get_by_role("link", name="refused in pad").first.click()
    card = page.locator(".finding:focus-within")
    expect(card).to_have_attribute("data-target", "onnxruntime==1.20.1")
    bisect = card.locator(".command", has_text="Bisect").locator("code").first
    expect(bisect).to_contain_text(".json --target onnxruntime --from 1.20.1 --to 1.25.1")
