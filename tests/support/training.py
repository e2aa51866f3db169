"""Training and scoring without a project folder."""

from shiftpair.kinds import TRAINERS
from shiftpair_golden.mixture.trained import TrainedMixture
from shiftpair_golden.options.export import ImportedExport, MixtureExport
from shiftpair_golden.progress import silent
from shiftpair_golden.training.assessment import assess


def trained_on(kind, data, **options):
    return TRAINERS[kind].train(data, TRAINERS[kind].options.of(**options), silent)


def _options(trained, options):
    model = MixtureExport if isinstance(trained, TrainedMixture) else ImportedExport
    return trained.completed(model.of(**options))


def exported(trained, **options):
    return trained.export(_options(trained, options))


def assessed(trained, test, **options):
    return assess(trained, exported(trained, **options), test, _options(trained, options))
