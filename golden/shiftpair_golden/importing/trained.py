"""An imported network, ready to export."""

from shiftpair_golden.archive import optional
from shiftpair_golden.errors import require
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.options.export import AnomalyExport, ExportOptions
from shiftpair_golden.training.trained import TrainedNetwork, TruthFrom


class ImportedNetwork(TrainedNetwork):
    """`samples` say what the test rows are. Unless they are labelled, the file gave their truth."""

    samples: TruthFrom = optional("labelled")

    @property
    def truth_from(self) -> TruthFrom:
        return self.samples

    @property
    def is_autoencoder(self) -> bool:
        return self.head.kind == "anomaly"

    def export(self, options: ExportOptions) -> IntegerModel:
        if self.is_autoencoder:
            return super().export(AnomalyExport.of("an anomaly head", **options.stated))
        if not len(self.calibration):
            wanted = options.stated.get("reject_pct")
            require(not wanted, "--reject-pct sets its limit on samples, so import with --data")
            options = options.model_copy(update={"reject_pct": 0})
        if self.samples != "labelled" or not len(self.calibration):
            options.refuse("an import with no labelled --data", "priors", "false_alarm_pct")
        return super().export(options)
