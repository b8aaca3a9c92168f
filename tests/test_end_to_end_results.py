import re

from baselines.end_to_end import results


def test_the_page_shows_every_stored_table(tmp_path, monkeypatch):
    page, stored = results.PAGE.read_text(encoding="utf-8"), results.stored()
    assert set(re.findall(r"<!-- (\w+) -->", page)) == {*stored, "end"}
    monkeypatch.setattr(results, "FILE", tmp_path / "results.json")
    monkeypatch.setattr(results, "PAGE", tmp_path / "page.md")
    results.PAGE.write_text(page, encoding="utf-8")
    for mark, rows in stored.items():
        results.publish(mark, rows)
    assert results.PAGE.read_text(encoding="utf-8") == page
