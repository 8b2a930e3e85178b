"""Uses a `replay show --html` page in Chromium, and prints what a reader would see.

Arguments: the browser, the page, words to search for, and optionally where to save a picture.
"""

import json
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

browser_path, page_path, words, *picture = sys.argv[1:]
seen = {"requests": [], "errors": []}
with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=browser_path, args=["--disable-quic"])
    page = browser.new_page(viewport={"width": 1180, "height": 760})
    page.on("request", lambda request: seen["requests"].append(request.url))
    page.on("pageerror", lambda error: seen["errors"].append(str(error)))
    page.on("console", lambda message: seen["errors"].append(message.text))
    page.goto(Path(page_path).as_uri())
    seen["rows"] = page.locator("details").count()
    seen["latencies"] = page.locator("#latencies button").all_inner_texts()
    if page.locator("#more").is_visible():
        page.click("#more")
        seen["rows after more"] = page.locator("details").count()
    page.keyboard.press("/")
    page.keyboard.type(words)
    seen["found"] = page.locator(".label").all_inner_texts()
    seen["lines"] = page.locator(".line").all_inner_texts()
    seen["count"] = page.inner_text("#count")
    seen["payloads before"] = page.locator("pre").count()
    page.locator("summary").last.click()
    seen["payload"] = page.inner_text("pre")
    seen["tags"] = page.evaluate(
        "[...new Set([...rows.querySelectorAll('*')].map(e => e.tagName))]"
    )
    seen["title"] = page.title()
    if picture:
        page.screenshot(path=picture[0])
    browser.close()
print(json.dumps(seen))
