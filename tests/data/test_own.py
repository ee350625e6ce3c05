import gzip
import hashlib
import io
import json
import re
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from spareparts.data.corpus import SOURCE, open_corpus, resolve
from spareparts.data.registry import corpus_folder
from spareparts.errors import UserError

PAIRS = [("Ja, schön.", "Yes, nice."), ('Sag "nein"; geh.', 'Say "no"; go.'), ("Tür", "Door")]
DE, EN = ("".join(f"{line}\n" for line in side) for side in zip(*PAIRS, strict=True))
TSV = "".join(f"{de}\t{en}\n" for de, en in PAIRS)
CSV = '"Ja, schön.","Yes, nice."\n"Sag ""nein""; geh.","Say ""no""; go."\nTür,Door\n'
SEMICOLONS = 'Ja, schön.;Yes, nice.\n"Sag ""nein""; geh.";"Say ""no""; go."\nTür;Door\n'


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return packed.getvalue()


def saved(method, rows, **options):
    getattr(pd.DataFrame(rows), method)(file := io.BytesIO(), index=False, **options)
    return file.getvalue()


def sgml(text, step=1):
    segments = [f"<seg id={n}>{line}</seg>\n" for n, line in enumerate(text.splitlines(), 1)]
    return f'<refset setid="a">\n<DOC docid="b">\n<p>\n{"".join(segments[::step])}</doc>\n</refset>'


def xml(text):
    segments = (f"<seg> {line} </seg>".replace('"', "&quot;") for line in text.splitlines())
    return f'<?xml version="1.0"?><mteval><doc><title>No</title>{"".join(segments)}</doc></mteval>'


RECORDS = [{"en": en, "de": de} for de, en in PAIRS]
NESTED = [{"id": n, "translation": record} for n, record in enumerate(RECORDS)]
UNITS = "".join(
    f'<tu><note>No</note><tuv xml:lang="en-GB"><seg><hi>{en}</hi></seg></tuv>'
    f'<tuv xml:lang="DE-DE"><seg><ph>&lt;br&gt;</ph>{de}</seg></tuv></tu>'
    for de, en in PAIRS
)
TMX = f'<!DOCTYPE tmx SYSTEM "tmx14.dtd"><tmx><header srclang="de-DE"/><body>{UNITS}</body></tmx>'
SAME_CORPUS = {
    "dev": {"dev.de": DE, "dev.en": EN},
    "val, in capitals": {"Val.DE": DE, "Val.EN": EN},
    "fairseq's names": {"valid.de-en.de": DE, "valid.de-en.en": EN},
    "Notepad's names": {"valid.de.txt": DE, "valid.en.txt": EN},
    "gzip": {"valid.de.gz": gzip.compress(DE.encode()), "valid.en": EN},
    "blank lines after one side": {"valid.de": DE + "\n\n", "valid.en": EN.rstrip()},
    "clutter": {"valid.de": DE, "valid.en": EN, "README.md": "", "._valid.de": "", "valid.bak": ""},
    "tsv": {"valid.tsv": TSV},
    "tsv with a header": {"valid.tsv": "de\ten\n" + TSV},
    "tsv from a spreadsheet": {"valid.tsv": re.sub(";(?! )", "\t", SEMICOLONS).encode("utf-16")},
    "csv": {"valid.csv": CSV},
    "csv with names": {"valid.csv": "\ufeffGerman,English\r\n" + CSV},
    "csv with roles": {"valid.csv": "source_text,target_text\n" + CSV},
    "csv with a title and gaps": {"valid.csv": "My corpus,\n\nde,en\n" + CSV + ",\n"},
    "csv with row numbers": {"valid.csv": "id,de,en\n" + re.sub("(?m)^(?=.)", "7,", CSV)},
    "csv under a long title": {"valid.csv": "Our shop, as of May\nSecond line\nde,en\n" + CSV},
    "csv with two headers": {"valid.csv": "Source,Target\nde,en\n" + CSV},
    "csv, gzipped": {"valid.csv.gz": gzip.compress(CSV.encode())},
    "xlsx": {"valid.xlsx": saved("to_excel", RECORDS, startrow=2, startcol=1)},
    "xlsx with no header": {"valid.xlsx": saved("to_excel", PAIRS, header=False, startcol=1)},
    "parquet": {"valid.parquet": saved("to_parquet", RECORDS)},
    "a hub's parquet": {
        "validation-00000-of-00001.parquet": saved("to_parquet", pd.json_normalize(NESTED))
    },
    "an older hub's parquet": {
        "validation-00000-of-00001-0123456789abcdef.parquet": saved("to_parquet", RECORDS)
    },
    "parquet of bytes": {
        "valid.parquet": saved("to_parquet", pd.DataFrame(RECORDS).map(str.encode))
    },
    "roles in the names": {"valid.src.de": DE, "valid.tgt.en": EN},
    "a training's leavings": {"valid.tsv": TSV, "train-de-en.log": "", "train.de-en.de.bin": ""},
    "tsv with a tab after one row": {"valid.tsv": TSV.replace("\n", "\t\n", 1)},
    "csv with a comma after each row": {"valid.csv": "de,en\n" + CSV.replace("\n", ",\n")},
    "jsonl": {"valid.jsonl": "\n".join(map(json.dumps, RECORDS))},
    "a hub's jsonl": {"valid.jsonl": "\n".join(map(json.dumps, NESTED))},
    "tmx": {"valid.tmx": TMX.encode("utf-16")},
    "tmx, gzipped": {"valid.de-en.tmx.gz": gzip.compress(TMX.encode())},
    "Moses zip": {
        "valid.txt.zip": zipped(
            {"A.de-en.de": DE, "A.de-en.en": EN, "A.de-en.ids": "", "README": ""}
        )
    },
    "WMT's sgm": {
        "newsdev2020-deen-src.de.sgm": sgml(DE),
        "newsdev2020-deen-ref.en.sgm": sgml(EN, step=-1),
    },
    "sgm named as text": {"valid.de": sgml(DE), "valid.en": EN},
    "xml": {"valid.de.xml": xml(DE), "valid.en.xml": xml(EN)},
    "semicolons": {"valid.csv": SEMICOLONS},
    "semicolons, declared": {"valid.csv": "sep=;\nde;en\n" + SEMICOLONS},
}


def pairs_of(path, split="train", languages=None):
    return list(open_corpus(resolve(path, languages)).pairs(split))


@pytest.mark.parametrize("form", SAME_CORPUS)
def test_every_layout_of_a_corpus_gets_the_same_name(form, folder):
    name = resolve(folder(SAME_CORPUS[form], "mes données de-en"))
    assert list(open_corpus(name).pairs("valid")) == PAIRS
    assert name == "own-de-en-1e027337fb02"


def test_the_copy_outlives_the_folder_and_holds_no_path(folder, tmp_path):
    path = folder({"train.de": DE, "train.en": EN})
    name = resolve(path)
    shutil.rmtree(path)
    corpus = open_corpus(resolve(name))
    assert (corpus.languages, corpus.splits, corpus.size("train")) == (("de", "en"), ("train",), 3)
    assert corpus.fingerprint("train") == hashlib.sha256(TSV.encode()).hexdigest()
    assert list(corpus.pairs("train")) == PAIRS
    assert tmp_path.name not in (corpus_folder(name) / "corpus.json").read_text()


def test_a_damaged_copy_is_mended_from_the_folder(folder):
    path = folder({"train.de": DE, "train.en": EN})
    name = resolve(path)
    (corpus_folder(name) / "train.en").unlink()
    with pytest.raises(UserError, match="Name its folder again"):
        open_corpus(name).pairs("train")
    assert pairs_of(path) == PAIRS


@pytest.mark.parametrize(
    ("files", "name", "asked", "languages", "first"),
    [
        ({"train.en": "e", "train.de": "d"}, "en-to-de", None, ("en", "de"), "e"),
        ({"train.en": "e", "train.de": "d"}, "English to German", None, ("en", "de"), "e"),
        ({"train.en": "e", "train.de": "d"}, "it_en2de_v3", None, ("en", "de"), "e"),
        ({"train.en-de.en": "e", "train.en-de.de": "d"}, "mine", None, ("en", "de"), "e"),
        ({"train.en-de.tsv": "e\td"}, "mine", None, ("en", "de"), "e"),
        ({"train-src.en": "e", "train-ref.de": "d"}, "mine", None, ("en", "de"), "e"),
        ({"train.swe_Latn": "s", "train.eng_Latn": "e"}, "x", ("sv", "en"), ("sv", "en"), "s"),
        (
            {"train.swe_Latn": "s", "train.eng_Latn": "e"},
            "eng_latn-swe_latn",
            None,
            ("eng_latn", "swe_latn"),
            "e",
        ),
        ({"train.src": "e", "train.tgt": "z"}, "en-zh", None, ("en", "zh"), "e"),
        ({"train.src": "e", "train.tgt": "z"}, "en-zh", ("src", "tgt"), ("src", "tgt"), "e"),
        ({"train.tsv": "e\tp"}, "news-en-pt-BR", None, ("en", "pt_br"), "e"),
        ({"train.tsv": "d\te"}, "donne\u0301es de-en", None, ("de", "en"), "d"),
        ({"train.tsv": "d\te"}, "my-de-en", None, ("de", "en"), "d"),
        ({"train.csv": "ID,Finnish,Czech\na,f,c"}, "mine", None, ("fi", "cs"), "f"),
        ({"train.csv": "de,en,en_words,Target date\nd,e,1,3 May"}, "x", None, ("de", "en"), "d"),
        ({"train.csv": "No,en-US,fr-CA\n1,e,f"}, "mine", None, ("en", "fr"), "e"),
        ({"train.csv": "Reference,Target,Source\nA-1,e,d"}, "de-en", None, ("de", "en"), "d"),
        ({"train.csv": "Target (en),Source (de)\ne,d"}, "mine", None, ("de", "en"), "d"),
        ({"train.csv": "Translation,French\ne,f"}, "fr-en", None, ("fr", "en"), "f"),
        ({"train.csv": "English (ours),German (theirs)\ne,d"}, "de-en", None, ("de", "en"), "d"),
        ({"train.en": "e", "train.fr": "f"}, "news.en-fr", None, ("en", "fr"), "e"),
        ({"train.en": "e", "train.fr": "f"}, "en-fr", ("FR", "EN"), ("fr", "en"), "f"),
        ({"train.en": "e", "train.fr": "f", "train.de": "d"}, "x", ("de", "fr"), ("de", "fr"), "d"),
        (
            {"train.jsonl": '{"translation": {"en": "e", "id": "i"}, "id": "0"}'},
            "en-id",
            None,
            ("en", "id"),
            "e",
        ),
        ({"train.source": "s", "train.target": "t"}, "mine", None, ("src", "tgt"), "s"),
        ({"train.en": "e", "train.pt-BR": "p"}, "a-en-pt-BR", None, ("en", "pt_br"), "e"),
        ({"train.tsv": "en\tfr\ne\tf"}, "mine", None, ("en", "fr"), "e"),
        ({"train.tsv": "en\tfr\ne\tf"}, "fr-en", None, ("fr", "en"), "f"),
        ({"train.tsv": "target\tsource\nt\ts"}, "mine", None, ("src", "tgt"), "s"),
        ({"train.tsv": "ja\tyes"}, "mine", None, ("src", "tgt"), "ja"),
        ({"train.tsv": "e\tf"}, "mine", ("en", "fr"), ("en", "fr"), "e"),
        ({"train.tsv": "e\tf"}, "my-en-fr", ("fr", "en"), ("fr", "en"), "f"),
    ],
)
def test_direction(files, name, asked, languages, first, folder):
    corpus = open_corpus(resolve(folder(files, name), asked))
    assert corpus.languages == languages
    assert next(corpus.pairs("train"))[0] == first


@pytest.mark.parametrize(
    "files",
    [
        {"test.de": DE, "test.en": EN},
        {"test.de": DE, "test.en": EN, "test.fr": EN},
        {"test.csv": "de,en,fr\nJa,Yes,Oui\n"},
        {"test.zip": zipped({"A.de-en.de": DE, "A.de-en.en": EN})},
        {"test.jsonl": json.dumps(NESTED[0])},
    ],
)
@pytest.mark.parametrize("name", ["mine", "de-from-en", "de and en", "de<-en"])
def test_a_direction_that_nothing_states_is_asked_for_or_is_the_models(files, name, folder):
    with pytest.raises(UserError, match=r"which is the source.*-p languages"):
        resolve(path := folder(files, name))
    assert open_corpus(resolve(path, model_languages=("en", "de"))).languages == ("en", "de")


@pytest.mark.parametrize(
    "files",
    [
        {"test.tsv": "en\tde\ten\nyes\tja\tyeah\nno\tnein\t\n"},
        {"test.csv": "source,reference 1,reference 2\nja,yes,yeah\nnein,no,\n"},
        {"test.de": "ja\nnein", "test.en": "yes\nno", "test.en.2": "yeah\nno"},
        {"test.de": "ja\nnein", "test.ref0.en": "yes\nno", "test.ref1.en": "yeah\nno"},
        {"test.de": "ja\nnein", "test.ref.A.en": "yes\nno", "test.ref.B.en": "yeah\nno"},
        {"test.de": "ja\nnein", "test.en": "yes\nno", "test.refB.en": "yeah\nno"},
        {"test.csv": "de,en,en_ref2\nja,yes,yeah\nnein,no,\n"},
        {"test.src": "ja\nnein", "test.ref1": "yes\nno", "test.ref2": "yeah\nno"},
        {"test.de.sgm": sgml("ja\nnein"), "test.en.sgm": sgml("yes\nno") + sgml("yeah\nno")},
        {"test.jsonl": '{"de": "ja", "en": ["yes", "yeah"]}\n{"de": "nein", "en": ["no"]}'},
    ],
)
def test_every_reference_is_kept(files, folder):
    corpus = open_corpus(resolve(folder(files)))
    assert list(corpus.segments("test")) == [("ja", ("yes", "yeah")), ("nein", ("no", "no"))]
    assert list(corpus.pairs("test")) == [("ja", "yes"), ("nein", "no")]


def test_a_link_may_name_the_direction_but_not_contradict_its_folder(folder, tmp_path):
    (tmp_path / "en-de").symlink_to(folder({"test.de": DE, "test.en": EN}, "mine"))
    assert pairs_of(str(tmp_path / "en-de"), "test")[0] == PAIRS[0][::-1]
    (tmp_path / "back-en-de").symlink_to(folder({"test.tsv": TSV}))
    with pytest.raises(UserError, match="both de-en and en-de"):
        resolve(str(tmp_path / "back-en-de"))
    assert pairs_of(str(tmp_path / "back-en-de"), "test", ("en", "de"))[0] == PAIRS[0][::-1]


@pytest.mark.parametrize("half", ["Nein.,", ",Nein."])
def test_a_test_pair_with_a_blank_side_is_left_out_and_counted(folder, half):
    files = {"test.csv": f"de,en\nJa.,Yes.\n{half}\nGut.,Good."}
    with pytest.warns(UserWarning, match=r"blank side in 1 of .* pair 2, 'Nein\.'"):
        assert pairs_of(folder(files), "test") == [("Ja.", "Yes."), ("Gut.", "Good.")]


def test_sgml_holds_what_xml_could_not(folder):
    files = {"test.de.sgm": sgml("AT&T &amp; <unk> <3 &copy"), "test.en": "a"}
    assert pairs_of(folder(files), "test") == [("AT&T & <unk> <3 &copy", "a")]


def test_cells_are_text_whatever_they_look_like(folder):
    rows = [("de", "en"), ("null", "NA"), ("007", "1.50"), ("None", "TRUE")]
    assert pairs_of(folder({"train.csv": "\n".join(map(",".join, rows))})) == rows[1:]
    assert pairs_of(folder({"train.xlsx": saved("to_excel", rows, header=False)}, "b")) == rows[1:]


def test_a_workbook_may_have_a_sheet_of_notes_but_only_one_table(folder):
    def workbook(**sheets):
        with pd.ExcelWriter(file := io.BytesIO()) as writer:
            for name, rows in sheets.items():
                pd.DataFrame(rows).to_excel(writer, sheet_name=name, index=False)
        return folder({"train.xlsx": file.getvalue()})

    assert pairs_of(workbook(notes=["Read me"], pairs=RECORDS)) == PAIRS
    with pytest.raises(UserError, match="has the sheets old, new"):
        resolve(workbook(old=RECORDS, new=RECORDS))


def test_each_table_is_read_by_its_own_header(folder):
    path = folder({"train.csv": "de,en\nHund,dog\n", "test.csv": "en;de\ncat;Katze\n"})
    assert pairs_of(path, "test") == [("Katze", "cat")]


def test_quotes_in_a_plain_tsv_are_text(folder):
    rows = [('"Hallo."', '"Hello."'), ('"Geh', '"Go'), ('weg", rief er', 'away", he called')]
    assert pairs_of(folder({"train.tsv": "\n".join(map("\t".join, rows))})) == rows


@pytest.mark.parametrize("stray", ["\r", "\u2028", "\x85"])
def test_stray_breaks_leave_the_pairs_aligned(stray, folder):
    path = folder({"train.de": f"a{stray}b\nc\nd\n", "train.en": f"A\nC\nD{stray}E\n"})
    assert pairs_of(path) == [("a b", "A"), ("c", "C"), ("d", "D E")]


def test_a_blank_side_keeps_its_pair(folder):
    path = folder({"train.de": "a\n\nc\n", "train.en": "A\nB\nC\n"})
    assert pairs_of(path) == [("a", "A"), ("", "B"), ("c", "C")]
    assert pairs_of(folder({"train.csv": "de,en\na,A\nb,\n"}, "table")) == [("a", "A"), ("b", "")]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"train.de": "a\n" * 10, "train.en": "b\n" * 9}, "de has 10 lines but .*en has 9 lines"),
        ({"train.de": "a\n" * 9 + "\n", "train.en": "b\n" * 10}, "has 9 lines but .* has 10 lines"),
        ({"train.de": DE.encode("cp1252"), "train.en": EN}, r"train\.de, line 1: not UTF-8"),
        ({"train.de": DE, "train.fr": EN}, "which is the source"),
        ({"train.de": DE}, "holds only de"),
        ({"train.de": DE, "train.en": EN, "test.de": DE}, r"Add test\.en"),
        ({"dev.de": DE, "valid.de": DE}, "both the valid split"),
        ({"train.de": DE, "train.en": EN, "test.txt": EN}, "different kinds"),
        ({"train.de": DE, "train.en": EN, "train.tsv": TSV}, "both the train split"),
        ({"train.en-de.de": DE, "train.en-de.en": EN}, "both de-en and en-de"),
        ({"train.de": "a\n\nb\nc", "train.en": "A\nB\n\nC"}, r"line 2 and .*\.en at line 3"),
        ({"train.csv": "de,en\na,A\n,B\nb,\nc,C"}, "blank at line 3 and the target at line 4"),
        ({"train.csv": "de,en\na,\nb,"}, "One side of the train split .* is blank"),
        ({"train.xlsx": saved("to_excel", ["a", "b"])}, "no sheet with two columns"),
        ({"test.csv": "de,en,en_alt\nJa.,Yes.,Yeah."}, "'en_alt' may be a further reference"),
        ({"test.csv": "de,en,reference 2\nJa.,Yes.,Yeah."}, "may be a further reference"),
        ({"test.csv": "de,en,en (notes)\nJa.,Yes.,Ask Ann."}, "either could be the target"),
        ({"test.csv": "de,en,en (status)\nJa.,Yes.,ok"}, "either could be the target"),
        ({"test.csv": "de,en,en_output\nJa.,Yes.,Yeah."}, "'en' and 'en_output', and either"),
        ({"test.csv": "source,target_lang,target\nJa.,en,Yes."}, "either could be the target"),
        ({"test.de": DE, "test.en": EN, "test.output": EN}, "output could each be the target"),
        ({"test.src": DE, "test.ref1": EN, "test.output": EN}, "could each be the target"),
        ({"test.tsv": "src\tmt\tpe\nJa.\tYeah.\tYes."}, "de and mt, but is named de-en"),
        (
            {
                "test.csv": "text,target,source\n"
                + "".join(f"Ja {n},Yes {n},web\n" for n in range(20))
            },
            "'source' repeats a few labels, such as 'web'",
        ),
        ({"test.csv": "de,en,notes\nJa.,Yes.,\nNa, gut.,OK.,"}, "line 3: expected 3 .* found 4"),
        ({"test.tsv": "de\ten\tnotes\na\tA\t\nb\tc\tBC\t"}, "line 3: expected 3 .* found 4"),
        ({"train-00000-of-00002.parquet": ""}, "one of 2 shards. Join"),
        *(
            ({"test.tsv": TSV, name: DE}, "looks like the train split")
            for name in ("train.tok.de", "train_de.txt", "train.de.xz", "train.xls")
        ),
        (
            {"dev.csv": "de,en\nSatz,Sinn\nja,yes", "test.csv": "de,en\nSatz,Sinn\nnein,no"},
            r"both begin with \['Satz', 'Sinn'\]",
        ),
        ({"train.csv": "de,de,en\na,b,c"}, "has de twice"),
        ({"train.csv": "source,output,reference\na,b,c"}, "'output' and 'reference', and either"),
        ({"train.csv": "en,de\na,b", "test.csv": "source,target\na,b"}, "in either order"),
        ({"train.csv": 'de,en\n"Geh" sagte er,Go'}, "line 2: cannot read this row"),
        ({"train.xlsx": "text"}, "not what its name says"),
        ({"train.parquet": "text"}, "not what its name says"),
        ({"train.zip": "text"}, "damaged"),
        ({"train.zip": zipped({"a.de": DE, "b.de": DE, "a.en": EN})}, "one file for each language"),
        ({"train.tmx": "<tmx><tu>A & B</tu></tmx>"}, "cannot be read as XML.*line 1"),
        ({"train.tmx": '<!DOCTYPE t [<!ENTITY a "b">]><tmx>&a;</tmx>'}, "cannot be read as XML"),
        ({"train.jsonl": '{"q": "a", "a": "b"}'}, "has q, a, which do not name two languages"),
        ({"test.de.sgm": "<seg>a\n<seg>b</seg>", "test.en": "A\nB"}, "has no </seg>"),
        ({"test.de": "<doc id=1>\na\n</doc>", "test.en": "A"}, "markup with no <seg>"),
        ({"test.de.sgm": sgml(DE), "test.en.sgm": sgml("a\nb")}, "Segment 3 .* in only one"),
        ({"train.de": "\n", "train.en": ""}, "train split .* is empty"),
        ({"corpus.xlsx": ""}, r"no corpus \(it has corpus\.xlsx\)"),
        ({"train.csv": "de,en\na,b\nJa, gut,Yes\n"}, "line 3: expected 2 columns .* found 3"),
        ({"train.tsv": "a\tb\n\nc d\n"}, "line 3: expected 2 columns with a tab .* found 1"),
        ({"train.tsv": "Ja, gut\n"}, "line 1: .* has only one side"),
        ({"train.tsv": "1\ta\tb\n"}, "line 1: expected 2 columns with a tab .* found 3"),
        ({"train.csv": 'de,en\na,b\n"c,d\ne,f\n'}, "line 3: cannot read this row"),
        ({"train.csv": "a,b;c\n"}, "by a comma or by a semicolon"),
        ({"train.csv": "de,en\na,b", "test.csv": "fr,en\na,b"}, "no columns for de and en"),
        (
            {"train.jsonl": '{"text": "a", "label": "b"}\n{"text": "a"}'},
            "line 2: expected one JSON",
        ),
        ({"train.jsonl": "[" * 100_000}, "line 1: expected one JSON"),
    ],
)
def test_what_is_ambiguous_is_refused_and_nothing_is_kept(files, message, folder, home):
    with pytest.raises(UserError, match=message):
        resolve(folder(files))
    assert not [*home.glob("corpora/*"), *home.glob("*.partial")]


@pytest.mark.parametrize(
    ("languages", "message"),
    [(("fr", "en"), "cannot give fr-en"), (("../x", "en"), "two different codes")],
)
def test_impossible_languages_are_refused(languages, message, folder):
    with pytest.raises(UserError, match=message):
        resolve(folder({"train.de": DE, "train.en": EN}), languages)


def test_stray_subword_marks_get_a_warning(folder, recwarn):
    resolve(folder({"train.tsv": TSV, "valid.tsv": "neu\tnew\n"}, "clean"))
    assert not recwarn
    with pytest.warns(UserWarning, match="lines of the train split have subword marks"):
        resolve(folder({"train.tsv": TSV + "Haus@@ tür\tdoor\n"}))


def test_subwords_are_joined_though_most_lines_have_no_mark(folder):
    with pytest.warns(UserWarning, match="joined into words"):
        pairs = pairs_of(folder({"train.tsv": TSV * 10 + "Haus@@ tür\tdoor\nAu@@ to\tcar\n"}))
    assert pairs[-2:] == [("Haustür", "door"), ("Auto", "car")]


def test_placeholders_are_no_subwords(folder, recwarn):
    rows = [("Hallo @@name@@ hier", "Hello @@name@@ here"), ("Bis @@tag@@", "By @@day@@")]
    assert pairs_of(folder({"train.tsv": "\n".join(map("\t".join, rows))})) == rows
    assert not recwarn


def test_a_corpus_has_one_scheme_of_subwords(folder):
    files = {"train.tsv": "Haus@@ tür\tdoor\nAu@@ to\tcar\n", "test.tsv": "Ein ▁ Bl@@ ock\ta ▁ b"}
    with pytest.warns(UserWarning, match="joined into words"):
        assert pairs_of(folder(files), "test") == [("Ein ▁ Block", "a ▁ b")]
    files = {"train.tsv": "▁Haus tür\t▁door\n▁Au to\t▁car\n", "test.tsv": "Ein Haus\ta house"}
    with pytest.warns(UserWarning, match="joined into words"):
        assert pairs_of(folder(files, "pieces"), "test") == [("Ein Haus", "a house")]


def test_sources_that_are_in_train_are_left_out_of_a_score(folder):
    train = "Es regnet .\tIt rains .\nGeht &apos;s ?\tOK ?\n"
    test = "Es schneit.\tIt snows.\nEs regnet.\tIt is raining.\nGeht's?\tFine?\n"
    corpus = open_corpus(resolve(folder({"train.tsv": train, "test.tsv": test, "dev.tsv": train})))
    assert (corpus.private, corpus.seen_in_train("test")) == (True, {1, 2})
    assert list(corpus.segments("test")) == [("Es schneit.", ("It snows.",))]
    assert len(list(corpus.pairs("test"))) == 3
    with pytest.raises(UserError, match="valid split is also in train"):
        corpus.segments("valid")


def test_a_source_is_found_in_train_however_its_punctuation_was_prepared(folder):
    train = "Sag &quot; ja &quot; ...\nEin T ##AT##-##AT## Shirt\nDa &#91; so &#93;\nकल\n"
    test = "Sag „ja“…\nEin T-Shirt\nDa [so]\nकाल\n"
    files = {"train.de": train, "test.de": test, "train.en": "a\n" * 4, "test.en": "b\n" * 4}
    assert open_corpus(resolve(folder(files))).seen_in_train("test") == {0, 1, 2}


def test_a_corpus_needs_no_training_split(folder):
    corpus = open_corpus(resolve(folder({"valid.tsv": TSV, "test.tsv": TSV})))
    assert (corpus.calibration_split, corpus.seen_in_train("test")) == ("valid", set())


def test_a_copy_that_the_first_release_described_is_surveyed_again(folder):
    name = resolve(folder({"train.tsv": "Ja .\tYes .\n", "test.tsv": "Ja.\tYes.\nNa.\tWell.\n"}))
    path = corpus_folder(name) / "corpus.json"
    description = json.loads(path.read_text())
    for split, about in description["splits"].items():
        description["splits"][split] = {field: about[field] for field in ("size", "sha256")}
    path.write_text(json.dumps(description))
    corpus = open_corpus(name)
    assert (corpus.is_tokenised("test"), corpus.seen_in_train("test")) == (False, {0})


@pytest.mark.parametrize(
    "first",
    [
        "My own corpus,",
        "Satz,Bedeutung",
        "What we wrote in English,What the German office made of it",
        "From English to German.,Checked.",
        "The sentences as they came to us,The sentences as we sent them back",
        "Our captions.,Do not edit.\nen,de",
        "Captions for the shop, as they were in May.",
        "This is the source.,This is the target.",
    ],
)
def test_a_first_row_that_may_be_a_heading_is_refused(folder, first):
    rows = "Es regnet.,It rains.\nEs schneit.,It snows.\n"
    with pytest.raises(UserError, match=r"train\.csv, line 1: .* may be a title or a heading"):
        resolve(folder({"train.csv": f"{first}\n{rows}"}))


SHOP = """Der Kunde hat die Ware nicht bekommen.,The customer has not received the goods.
Wir senden die Rechnung am Montag.,We are sending the invoice on Monday.
Bitte ändern Sie nicht die Adresse.,Please do not change the address.
Das ist eine Übersetzung aus unserem Laden.,This is something from our shop.
Diese Schuhe sind schon bestellt.,These shoes have been ordered.
"""


@pytest.mark.parametrize("header", ["", "de,en\n", "Our shop\nGerman,English\n"])
@pytest.mark.parametrize(
    "first",
    [
        "These are the sentences of our shop.,Please do not edit them.",
        "Diese Sätze sind aus unserem Laden.,Bitte nicht ändern.",
        "What the customer wrote,What we sent",
        "German as received,English as approved",
        "(do not edit),",
        "(ours),(theirs)",
    ],
)
def test_a_title_or_a_second_heading_is_never_a_pair(folder, header, first):
    line = header.count("\n") + 1
    with pytest.raises(UserError, match=f"line {line}: .* may be a title or a heading"):
        resolve(folder({"train.csv": f"{header}{first}\n{SHOP}"}))


def test_any_row_of_a_table_may_come_first_and_below_a_header_a_short_one(folder):
    rows = SHOP.splitlines()
    for n, row in enumerate(rows):
        path = folder({"train.csv": "\n".join(rows[n:] + rows[:n])})
        assert ",".join(pairs_of(path)[0]) == row
    assert pairs_of(folder({"train.csv": f"de,en\nDanke,Thanks\n{SHOP}"}))[0] == ("Danke", "Thanks")


@pytest.mark.parametrize("header", ["en,de\nSource,Target\n", "Source,Target\nen,de\n"])
def test_two_header_rows_are_read_together(folder, header):
    table = f"{header}dog,Hund\n{header}cat,Katze\n"
    assert pairs_of(folder({"train.csv": table})) == [("Hund", "dog"), ("Katze", "cat")]


def test_a_first_pair_may_lack_one_full_stop(folder):
    rows = [("Ein Hund rennt schnell.", "A dog is running fast"), ("Es regnet.", "It rains.")]
    assert pairs_of(folder({"train.tsv": "\n".join(map("\t".join, rows))})) == rows


def test_a_pair_may_speak_of_a_language(folder):
    rows = [("Ich lerne Deutsch.", "I learn German."), ("Er ist Däne.", "He is Danish.")]
    for first in (rows, rows[::-1]):
        assert pairs_of(folder({"train.csv": "\n".join(map(",".join, first))})) == first


def test_each_side_of_each_split_has_its_own_style(folder):
    files = {
        "train.tsv": "我 来 了 。\tIt &apos;s me .\n",
        "valid.tsv": "标题\ta title\n",
        "test.tsv": "你 好 。\tHello, you.\n",
    }
    corpus = open_corpus(resolve(folder(files, "zh-en")))
    assert [corpus.is_tokenised(split) for split in corpus.splits] == [True, True, False]
    assert corpus.is_tokenised("test", SOURCE)
    assert [corpus.is_lowercase(split) for split in corpus.splits] == [False, True, False]
    assert not corpus.is_lowercase("valid", SOURCE)


def test_raw_french_is_not_taken_for_tokenised(folder):
    corpus = open_corpus(resolve(folder({"test.tsv": "What?\tQuoi ?\n"}, "en-fr")))
    assert not corpus.is_tokenised("test")


def test_running_and_labelled_text(folder):
    text = open_corpus(resolve(folder({"test.txt": " a  b \n\nc\n\n"}, "text")))
    assert list(text.lines("test")) == ["a b", "", "c"]
    rows = '{"text": "a ", "label": 1}\n\n{"text": "b", "pair": "c\\nd", "label": "no"}\n'
    labelled = open_corpus(resolve(folder({"dev.jsonl": rows}, "labelled")))
    assert list(labelled.examples("valid")) == [("a", None, "1"), ("b", "c d", "no")]
    assert labelled.labels == ("1", "no")


def test_a_folder_is_reached_past_a_name_that_hides_it(folder, monkeypatch):
    monkeypatch.chdir(Path(folder({"train.tsv": TSV}, "toy")).parent)
    assert resolve("toy") == "toy"
    assert pairs_of("./toy") == PAIRS


@pytest.mark.parametrize("pair", ["Haus@@ tür auf\tdoor op@@ en", "▁Haus tür ▁auf\t▁door ▁op en"])
def test_text_in_subwords_is_the_same_corpus_as_its_words(folder, pair):
    whole = resolve(folder({"test.tsv": "Haustür auf\tdoor open\n"}))
    with pytest.warns(UserWarning, match="joined into words"):
        assert resolve(folder({"test.tsv": f"{pair}\n"})) == whole
