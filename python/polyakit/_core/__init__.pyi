from . import combine as combine
from . import mass as mass
from . import sample as sample
from . import stats as stats
from . import survey as survey
from . import urn as urn
