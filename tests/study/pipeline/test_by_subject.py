"""A draft of a chapter whose subjects are not all finished."""

from spareparts.study.running import book, run

EXHIBITS = """
    from spareparts.report.claims import CHECK_ADDED, Amendment, Check
    from spareparts.study.by_subject import BySubject

    show = BySubject(chapter)
    each = {f"seed {spec.model.seed}": spec for spec in valid}
    show.table("first-rows", each, lambda found: {"n": found.values["sentences"]}, caption="Rows.")


    @show.claim("F1", "Low.", paper="", rule=Rule("loss", below=9), needs=each, on=["seed 2"],
                figures=[])
    def _(found):
        return Evidence(bootstrap(found.arrays["loss"], loss), n=40)


    @show.claim("F2", "Low.", paper="", rule=Rule("loss", below=99), needs=each, on=["seed 1"],
                figures=[],
                amendments=[Amendment("A.", "B.", "C.", True, on=["seed 1"]), CHECK_ADDED],
                checks=[Check(Rule("items", above=50), lambda found: found.values["sentences"])])
    def _(found):
        return Evidence(bootstrap(found.arrays["loss"], loss), n=40)


    show.verdicts("first-curves")
"""


def test_it_shows_the_finished_ones_and_judges_none_in_anothers_place(project):
    project.notebook("first", *project.cells("first")[:4], project.code(EXHIBITS))
    run(project.root, project.store, project.out, ["first"], {"train_seeds": [1]})
    book(project.root, project.store, project.out, draft=True)
    assert project.read("tables/first-rows.csv").split("\n")[:-1] == ["subject,n", "seed 1,40"]
    page = project.read("notebooks/first.html")
    assert "Rows. Pending: seed 2." in page
    assert "Pending: F1 on seed 2; F2 on seed 2." in page
    assert '"verdict": "not tested"' in project.read("claims.json")
    assert "Check: items above 50, failed with 40.00" in page
    assert "inconclusive (uninformative),40.00" in project.read("tables/first-curves.csv")
    assert project.read("claims.json").count('"old_verdict": "supported"') == 2
