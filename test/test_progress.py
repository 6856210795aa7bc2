from ctx_priming_ros.core import progress


def test_a_log_gets_a_line_now_and_then(capsys, monkeypatch):
    assert list(progress.progress_bar(range(5000), "Tuning")) == list(range(5000))
    assert capsys.readouterr().err == "Tuning: 0 of 5000, after 00:00\n"
    monkeypatch.setattr(progress, "LINE_INTERVAL", 0)
    with progress.progress_bar(None, "Tuning", 2) as bar:
        bar.update()
    assert [line.split(",")[0] for line in capsys.readouterr().err.split("\n")] == [
        "Tuning: 0 of 2",
        "Tuning: 1 of 2",
        "",
    ]
    list(progress.progress_bar(range(9), "Tuning", shown=False))
    assert not capsys.readouterr().err
