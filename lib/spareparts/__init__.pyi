# The front door: one line here makes `sp.NAME`, for editors and at run time alike.

from .data.corpus import open_corpus as open_corpus
from .errors import UserError as UserError
from .experiments.pretrained import Pretrained as Pretrained
from .experiments.scoring import Likelihood as Likelihood
from .experiments.scoring import Translate as Translate
from .groupreduce.compression import compress as compress
from .groupreduce.compressors import compressor as compressor
from .heads.gates import masked as masked
from .heads.interface import Example as Example
from .heads.inventory import all_heads as all_heads
from .heads.names import Head as Head
from .heads.scores import head_score as head_score
from .models.adapter import Role as Role
from .models.export.exporting import export as export
from .models.families import family as family
from .models.folder import open_language_model as open_language_model
from .models.folder import open_translator as open_translator
from .models.tasks.classification import ClassificationAdapter as ClassificationAdapter
from .models.tasks.prediction import LanguageAdapter as LanguageAdapter
from .models.tasks.translation import TranslationAdapter as TranslationAdapter
from .records.experiment import experiment as experiment
from .records.record import Measurement as Measurement
from .records.record import Record as Record
from .records.sample import Sample as Sample
from .records.training import Train as Train
from .registry import include as include
from .study.catalogue import released_model as released_model
from .study.chapter import Chapter as Chapter
from .study.comparing import compare as compare
from .study.parameters import Parameters as Parameters
from .study.results import results as results
from .study.store import Store as Store

__version__: str
