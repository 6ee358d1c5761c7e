"""A report, as a real browser shows it."""

import html
import re
import subprocess


def page_text(report, fragment="", script=""):
    """What headless Chromium shows once the page, and then `script`, have run."""
    report.write_text(report.read_text().replace("</body>", f"<script>{script}</script></body>"))
    flags = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--dump-dom",
    ]
    words = ["chromium", *flags, f"--user-data-dir={report.parent / 'profile'}", report.as_uri() + fragment]
    dom = subprocess.run(words, capture_output=True, text=True, timeout=180, check=True).stdout
    shown = dom[dom.index("<body>") : dom.index('<script id="run"')]
    assert "<img" not in shown
    assert "· tilestitch</title>" in dom
    return html.unescape(re.sub("<[^>]*>", "", shown))
