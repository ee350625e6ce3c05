import pytest
import sacrebleu

from spareparts.data.corpus import open_corpus, resolve
from spareparts.errors import UserError
from spareparts.evaluation import scores
from spareparts.experiments.pretrained import Pretrained
from spareparts.experiments.scoring import Likelihood, Translate


def own(folder, pairs):
    folder.mkdir()
    for language, lines in zip(("xx", "yy"), zip(*pairs, strict=True), strict=True):
        (folder / f"test.{language}").write_text("\n".join(lines), encoding="utf-8")
    return resolve(str(folder), ("xx", "yy"))


def test_a_record_gives_sacrebleus_scores(trained, context):
    measured = Translate(model=trained.spec, corpus="toy", split="test", beam=2).run(context)
    sources, references = zip(*open_corpus("toy").pairs("test"), strict=True)
    found = context.translator(trained.spec).translate(sources, beam=2)
    expected = sacrebleu.corpus_bleu(found, [references]).score
    assert expected > 5
    assert measured.arrays["translations"].tobytes().decode().split("\n") == found
    assert scores.bleu(measured.arrays["bleu"].sum(axis=0)) == pytest.approx(expected)
    assert [example["line"] for example in measured.values["examples"]] == [21, 61, 101, 141, 181]


def test_references_come_from_the_text_and_not_through_the_vocabulary(trained, context, tmp_path):
    reference = 'It\'s a "Zwölfton" piece.'
    corpus = own(tmp_path / "c", [("kupi ki hizu.", reference)])
    measured = Translate(model=trained.spec, corpus=corpus, split="test").run(context)
    (example,) = measured.values["examples"]
    assert example["reference"] == reference
    assert "▁" not in example["translation"]
    assert measured.arrays["bleu"][0, 1] == 7  # It's a " Zwölfton " piece .


def test_bleu_in_the_papers_form_is_kept_when_asked_for(trained, context, tmp_path):
    corpus = own(tmp_path / "c", [("kupi ki hizu.", "Ein E-Bike, zwei E-Bikes.")])
    spec = Translate(model=trained.spec, corpus=corpus, split="test")
    assert "tokenised_bleu" not in spec.run(context).arrays
    arrays = spec.but(tokenised_bleu=True).run(context).arrays
    assert (arrays["bleu"][0, 1], arrays["tokenised_bleu"][0, 1]) == (6, 10)


def test_tokenised_text_can_be_scored_as_t2t_bleu_scores_it(trained, context, tmp_path):
    corpus = own(tmp_path / "c", [("kupi ki hizu.", "&quot; 1.000 đô-la &quot;")])
    spec = Translate(model=trained.spec, corpus=corpus, split="test", bleu_tokeniser="intl")
    measured = spec.run(context)
    assert measured.arrays["bleu"][0, 1] == 10  # & quot ; 1.000 đô - la & quot ;
    assert "tok:intl" in measured.values["bleu_signature"]


def test_likelihood_agrees_with_fairseqs_validation(trained, context):
    measured = Likelihood(model=trained.spec, corpus="toy", split="valid").run(context)
    totals = measured.arrays["loss"].sum(axis=0)
    assert totals[1] == trained.measured.values["valid"]["target_tokens"]
    # The model is the mean of two checkpoints, twenty updates apart at the end of a decay.
    last = trained.measured.values["checkpoints"][-1]["valid_loss"]
    assert scores.loss(totals) == pytest.approx(last, abs=0.02)


def test_a_pair_too_long_to_score_is_counted(trained, context, tmp_path):
    corpus = own(tmp_path / "c", [("kupi ki.", "uls."), ("ki " * 1100, "el.")])
    measured = Likelihood(model=trained.spec, corpus=corpus, split="test").run(context)
    assert measured.values == {"sentences": 2, "overlong": 1}
    assert measured.arrays["loss"][0, 0] > 0 == measured.arrays["loss"][1].sum()


def test_t5_translates_like_any_other_translator(context):
    model = Pretrained(family="t5", name=None)
    measured = Translate(model=model, corpus="toy", split="test", beam=1).run(context)
    sources, references = zip(*open_corpus("toy").pairs("test"), strict=True)
    found = context.open(model, "toy").generate(sources)
    assert measured.arrays["translations"].tobytes().decode().split("\n") == found
    expected = sacrebleu.corpus_chrf(found, [references]).score
    assert scores.chrf(measured.arrays["chrf"].sum(axis=0)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("family", "corpus"), [("t5", "toy"), ("gpt2", "toy"), ("bert", "toy-labelled")]
)
def test_any_model_has_a_likelihood_and_refuses_to_give_no_losses(context, family, corpus):
    spec = Likelihood(model=Pretrained(family=family, name=None), corpus=corpus, split="valid")
    model = context.open(spec.model, corpus)
    examples = model.task(spec.sample).examples
    loss = spec.run(context).arrays["loss"]
    assert loss[:5, 0] == pytest.approx(model.losses(examples[:5]).tolist(), rel=1e-4)
    assert loss[:, 1].tolist() == [len(example.target) for example in examples]
    with pytest.raises(UserError, match=r"examples|sentences"):
        model.losses([])


def test_only_a_translator_translates(context):
    spec = Translate(model=Pretrained(family="gpt2", name=None), corpus="toy", split="test")
    with pytest.raises(UserError, match="needs a model for translation"):
        spec.run(context)
