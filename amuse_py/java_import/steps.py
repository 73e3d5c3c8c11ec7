"""One of AMUSE's tasks as steps that start from the audio."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from amuse_py.data.table import Table
from amuse_py.data.table_files import read_table
from amuse_py.java_import import methods
from amuse_py.java_import.processing import ProcessingSettings, features, processing
from amuse_py.java_import.rows import CATEGORY_TABLE, NoCounterpartError, Remarks, Row, Workspace
from amuse_py.models.targets import finite_number
from amuse_py.plugin import Registry, abridge

Step = dict[str, Any]

FIXED_COLUMNS = 5
"""Id, Path, Unit, Start and End come before the categories."""


@dataclass(frozen=True)
class Translator:
    registry: Registry
    workspace: Workspace
    neighbours: Sequence[Row]
    """The tasks in the same folder, which know the features and the models that others name."""
    remarks: Remarks
    suffix: str
    """What sets the ids of this row's steps apart."""

    def steps(self, row: Row) -> list[Step]:
        match row.type:
            case "extraction":
                dataset = self._dataset(row["MusicFileList"], "FILE_LIST")[0]
                return [dataset, self._extraction(row["FeatureTable"]) | {"write": "arff"}]
            case "processing":
                steps, prepare = self._vectors(row)
                if prepare:
                    self.remarks.gaps.append(
                        f"the steps {', '.join(prepare)} are left out: they learn from data, so "
                        "they are part of training here"
                    )
                steps[-1]["write"] = "arff"
                return [self._dataset(row["FileList"], "FILE_LIST")[0], *steps]
            case "training":
                return self._training(row, row["GroundTruthSource"], row["GroundTruthSourceType"])
            case "validation":
                return self._validation(row)
            case "classification":
                return self._classification(row)
        raise NoCounterpartError(
            "the settings of AMUSE's optimizer are not read. Import the validation task, and add "
            "an optimization step after its training"
        )

    def _validation(self, row: Row) -> list[Step]:
        method = methods.method(row["ValidationMethodId"])
        source = row["InputToValidate"], row["GroundTruthSourceType"]
        step = {"type": "validation", **self._measures(row.get("MeasureList", "MetricList"))}
        if method.id == 1:
            folds, seed = map(int, method.arguments("10", "0"))
            step["method"] = {"name": "cross_validation", "folds": folds}
            self.remarks.notes.append("folds are stratified, so they are not AMUSE's")
            return [*self._training(row, *source), step | ({"seed": seed} if seed > 0 else {})]
        if method.id != 0:
            raise NoCounterpartError(f"the validation method {method.text} has no counterpart")
        *steps, training = self._retraining("".join(method.parameters[:1]))
        model, test = f"model{self.suffix}", f"test{self.suffix}"
        step |= {"input": model, "test": test, "method": "holdout"}
        tracks, _ = self._truth(row, *source)
        return [*steps, {"id": model, **training}, {"id": test, **tracks}, step]

    def _classification(self, row: Row) -> list[Step]:
        if model := row.get("PathToInputModel"):
            steps = self._retraining(model)
        else:
            steps = self._training(row, row["GroundTruthCategoryId"], "CATEGORY_ID")
        windows = row.get("MergeTrackResults", "MergeSongResults") == "0"
        dataset = self._dataset(row["InputSource"], row["InputSourceType"])[0]
        keys = {"windows": True} if windows and "table" in dataset else {}
        return [*steps, dataset, {"type": "classification", **keys}]

    def _retraining(self, model: str) -> list[Step]:
        for row in reversed(self.neighbours):
            if row.type == "training" and model and row.get("PathToOutputModel") == model:
                self.remarks.notes.append(f"the model is trained anew, as in {row.place}")
                return self.steps(row)
        raise NoCounterpartError(
            f"AMUSE's model {model} cannot be opened, and no training task in this folder writes it"
        )

    def _training(self, row: Row, source: str, kind: str) -> list[Step]:
        if (mode := row.get("MethodType").upper()) not in ("", "SUPERVISED"):
            raise NoCounterpartError(f"the method type {mode} has no counterpart")
        dataset, target = self._truth(row, source, kind)
        steps, prepare = ([], {}) if "vectors" in dataset else self._vectors(row)
        algorithm = row["ClassificationAlgorithmId" if row.type == "validation" else "AlgorithmId"]
        classifier = methods.classifier(methods.method(algorithm), self.remarks)
        training = {"type": "training", **target, "classifier": classifier}
        if prepare:
            training["prepare"] = list(prepare.values())
            self.remarks.notes.append(
                f'the steps {", ".join(prepare)} are now in "prepare": they are fitted on the '
                "vectors of the training set, not on the frames of each track"
            )
        if row.get("RelationshipType").upper() == "CONTINUOUS":
            training["combine"] = "mean"
        if removal := row.get("PreprocessingAlgorithmId"):
            removing = methods.outlier_removal(methods.method(removal), self.remarks)
            training["prepare"] = [*prepare.values(), *removing]
        if (ignored := row.indices("AttributesToIgnore")) and "vectors" not in dataset:
            self.remarks.gaps.append(
                f"the attributes {abridge(ignored)} are not ignored, as our columns differ; drop "
                "columns by name with the transform select"
            )
        return [dataset, *steps, training]

    def _truth(self, row: Row, source: str, kind: str) -> tuple[Step, Step]:
        """A dataset with labels, and the training keys that name the target in it."""
        dataset, table = self._dataset(source, kind)
        if table is None:
            return dataset, {"target": "label"}
        names = list(table.columns)
        if "vectors" in dataset:
            if ignored := _picked(names, row.indices("AttributesToIgnore"), table):
                dataset["ignore"] = ignored
        elif "Relationship" in table and "Category" in table:
            names = list(dict.fromkeys(table["Category"]))
        else:
            names = names[FIXED_COLUMNS:]
        targets = _picked(names, row.indices("AttributesToPredict") or [0], table)
        if row.get("LabelType").upper() == "MULTICLASS":
            return dataset | {"label_from": targets}, {"target": "label"}
        keys: Step = {"target": targets if len(targets) > 1 else targets[0]}
        cells = (cell for name in (*targets, "Relationship") for cell in table.get(name))
        if any(0 < (finite_number(cell) or 0) < 1 for cell in cells):
            keys["target_type"] = "membership"
        return dataset, keys

    def _dataset(self, source: str, kind: str) -> tuple[Step, Table | None]:
        key = "vectors" if kind.upper() == "READY_INPUT" else "table"
        written = self.workspace.category(source) if kind.upper() == "CATEGORY_ID" else source
        if written is None:
            self.remarks.gaps.append(
                f"the category {source} is unknown. Name AMUSE's {CATEGORY_TABLE} with --categories"
            )
            return {"type": "dataset", key: f"category_{source}.arff"}, None
        if (file := self._find(written, "the task names it as it was")) is None:
            return {"type": "dataset", key: written}, None
        step, table = {"type": "dataset", key: file}, read_table(file)
        roots = self.workspace.audio_roots(file, table["Path"]) if key == "table" else {}
        if roots is None:
            self.remarks.gaps.append(
                f"the audio, such as {table['Path'][0]}, is not here. Say where it is with "
                "--reroot OLD=NEW"
            )
        self.remarks.notes += [
            f"the audio in {old or '.'} is taken from {new}" for old, new in (roots or {}).items()
        ]
        return step | ({"reroot": roots} if roots else {}), table

    def _vectors(self, row: Row) -> tuple[list[Step], dict[str, Any]]:
        """The extraction and the processing, and what of them belongs to training."""
        if row.type == "processing":
            if row.get("InputSourceType").upper() == "PROCESSING_CONFIG":
                raise NoCounterpartError("processing of processed features has no counterpart")
            settings, table = ProcessingSettings.of_row(row), row.get("Input", "FeatureList")
        elif row.get("InputFeatureType").upper() == "RAW_FEATURES":
            settings, table = ProcessingSettings.of_row(row), row["InputFeatures"]
        else:
            settings, table = ProcessingSettings.of_string(row), ""
            tasks = (other for other in self.neighbours if other.type == "processing")
            makers = [other for other in tasks if ProcessingSettings.of_row(other) == settings]
            if makers:
                self.remarks.notes.append(f"the features are those of {makers[-1].place}")
                return self._vectors(makers[-1])
            self.remarks.gaps.append(
                f"{row['InputFeatures']} does not tell its features, and no processing task in "
                "this folder makes it; recommended stands in"
            )
        extraction = self._extraction(table)
        keys, prepare = processing(settings, extraction["features"], self.remarks)
        return [extraction, {"type": "processing", **keys}], prepare

    def _extraction(self, written: str) -> Step:
        file = written and self._find(written, "recommended stands in for its features")
        specs = features(read_table(file), self.registry, self.remarks) if file else ["recommended"]
        if not specs:
            raise NoCounterpartError(f"no feature of {file} has a counterpart")
        return {"type": "extraction", "features": specs}

    def _measures(self, written: str) -> Step:
        if not (file := written and self._find(written, "the usual measures stand in")):
            return {}
        specs = methods.measures(read_table(file), self.remarks)
        return {"measures": specs} if specs else {}

    def _find(self, written: str, instead: str) -> Path | None:
        if (file := self.workspace.find(written)) is None:
            self.remarks.gaps.append(f"{written} is not here; {instead}")
        elif os.path.isabs(written) and Path(written) != file:
            self.remarks.notes.append(f"{written} was found at {file}")
        return file


def _picked(names: Sequence[str], indices: Sequence[int], table: Table) -> list[str]:
    if beyond := [index for index in indices if not 0 <= index < len(names)]:
        raise ValueError(f"{table.source} has no attribute {beyond[0]}; it has: {abridge(names)}")
    return [names[index] for index in indices]
