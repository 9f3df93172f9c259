from prognotype.api.estimator import CompactSubtyper as CompactSubtyper
from prognotype.api.frames import Frames as Frames
from prognotype.api.frames import Omics as Omics
from prognotype.api.models import Model as Model
from prognotype.api.models import load_model as load_model
from prognotype.api.results import Result as Result
from prognotype.api.results import diff as diff
from prognotype.api.results import open_result as open_result
from prognotype.api.results import run as run
from prognotype.api.results import validate as validate
from prognotype.core.errors import InputError as InputError

__version__: str
