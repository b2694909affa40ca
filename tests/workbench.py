"""What a user does in the workspace, for the browser tests."""

import pytest

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=60_000)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def pick(page, label, option):
    page.get_by_role("combobox", name=label, exact=True).click()
    page.get_by_role("option", name=option, exact=True).click()
    if page.locator(".q-menu [aria-multiselectable=true], .q-menu[aria-multiselectable=true]").count():
        page.keyboard.press("Escape")
    expect(page.locator(".q-menu")).to_have_count(0)


def node(page, name):
    return page.locator(f'.canvas .node[data-node="{name}"]').first


def choose(page, name):
    node(page, name).click()
    expect(page.locator(".node-name input")).to_have_value(name)


def add(page, item, name=None):
    page.locator(f'[data-item="{item}"]').click()
    expect(page.locator(".node-name input")).to_have_value(name or item)


def open_flow(page, server, name, text):
    path = server.folder / name
    path.write_bytes(text.encode())
    page.goto(f"{server.link}start")
    press(page, name)
    expect(page.locator(".toolbar .file")).to_have_text(name)
    return path


def run(page, button="Run", ending="Finished"):
    press(page, button)
    expect(page.get_by_role("button", name="Stop")).to_be_visible()
    expect(page.locator(".status")).to_have_text(ending)


def save(page):
    press(page, "Save")
    expect(page.locator(".toolbar .file")).not_to_contain_text("•")
