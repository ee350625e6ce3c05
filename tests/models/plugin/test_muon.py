import pytest
from fairseq import options, tasks

from spareparts.models.fairseq.arguments import training_arguments
from spareparts.models.plugin.muon import hidden_matrices


@pytest.mark.parametrize(
    ("model", "stock", "extra"),
    [
        ({"tied": "none"}, False, []),
        ({"tied": "none"}, True, ["--encoder-learned-pos", "--decoder-learned-pos"]),
        ({"family": "coordinated"}, False, []),
        ({"family": "coordinated", "shared": False, "mixed": False}, False, []),
    ],
)
def test_muon_takes_the_matrices_of_the_layers_and_no_table(tiny, trained, model, stock, extra):
    spec = tiny.but(model=tiny.model.model_dump(exclude_none=True) | model)
    arguments = [*training_arguments(spec, trained.data, stock=stock), *extra]
    parsed = options.parse_args_and_arch(options.get_training_parser(), arguments)
    names = {p: n for n, p in tasks.setup_task(parsed).build_model(parsed).named_parameters()}
    expected = [name for p, name in names.items() if ".layers." in name and p.dim() == 2]
    assert [names[p] for p in hidden_matrices(list(names))] == expected != []
