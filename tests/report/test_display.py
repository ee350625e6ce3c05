import myst_nb.ext.glue

from spareparts.report import display


def test_our_glue_puts_out_what_myst_nbs_does(monkeypatch):
    theirs, ours = [], []
    monkeypatch.setattr(
        myst_nb.ext.glue, "ipy_display", lambda data, raw, metadata: theirs.append((data, metadata))
    )
    monkeypatch.setattr(display, "publish_display_data", lambda *output: ours.append(output))
    myst_nb.glue("best", "it's 3 ± 1", display=False)
    display.glue("best", "it's 3 ± 1")
    assert ours == theirs != []
