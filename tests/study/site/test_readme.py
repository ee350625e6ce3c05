from PIL import Image

from spareparts.files import write_text
from spareparts.study.site import readme

BLOCK = "<!-- findings -->\n{}\n<!-- end of findings -->"


def test_the_readme_is_stale_when_numbers_change_and_not_when_pixels_do(tmp_path):
    def build(finding, number, pixels):
        write_text(site / "_sources/book/findings.md", f"# Findings\n{BLOCK.format(finding)}")
        write_text(site / "figures/curve.csv", f"method,BLEU\n6.6×,{number}\n")
        Image.new("RGBA", (pixels, pixels)).save(site / "figures/curve.png")
        return readme.stale(root, site)

    root, site = tmp_path / "root", tmp_path / "site"
    write_text(root / "README.md", f"Before\n{BLOCK.format('old')}\nAfter\n")
    write_text(root / "book/index.md", "```{exhibit} curve\n```")
    assert build(r"38.1 \1", 38.1, 2) == ["README.md", readme.PICTURE]
    readme.refresh(root, site)
    assert (root / "README.md").read_text() == "Before\n" + BLOCK.format(r"38.1 \1") + "\nAfter\n"
    assert build(r"38.1 \1", 38.1 + 1e-9, 3) == []
    assert build("38.2", 38.2, 2) == ["README.md", readme.PICTURE]
