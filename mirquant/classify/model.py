"""A trained model, and its file: a zip of a JSON manifest and NumPy arrays, with no pickle."""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints

import numpy as np

from mirquant.classify.calibration import Calibration
from mirquant.classify.familiarity import Familiarity
from mirquant.classify.recipe import TRANSFORMS
from mirquant.classify.scorers import Kernel, Linear, Scorer, Trees
from mirquant.classify.transforms import Scaling
from mirquant.errors import InputError, UsageError
from mirquant.formats.expression import KINDS, Floats

FORMAT = "mirquant-model"
FORMAT_VERSION = 1
DATA = Path(__file__).parent / "data"
BUILT_IN = ("lung", "liver", "bladder", "tissue-of-origin")
LARGEST_MODEL = 2_000_000_000


class Predictor(NamedTuple):
    scaling: Scaling
    scorer: Scorer
    calibration: Calibration

    def probabilities(self, values: Floats) -> Floats:
        """For equal priors, of samples that have the training table's features."""
        return self.calibration.probabilities(self.scorer.scores(self.scaling.apply(values)))


class Model(NamedTuple):
    classes: list[str]
    features: list[str]
    accessions: dict[str, str]
    species: str | None
    predictor: Predictor
    familiarity: Familiarity
    card: dict[str, Any]  # what it was trained on, how, and how well it did
    gate: "Model | None" = None  # must call a sample one of `accepted`, or it gets no call
    accepted: list[str] = []  # noqa: RUF012


PARTS: dict[str, Any] = {
    part.__name__: part
    for part in (Model, Predictor, Familiarity, Scaling, Calibration, Linear, Kernel, Trees)
}


def model_bytes(model: Model) -> bytes:
    """The same model always gives the same bytes."""
    members: dict[str, bytes] = {}

    def described(value: Any, name: str) -> Any:
        if isinstance(value, np.ndarray):
            buffer = io.BytesIO()
            np.save(buffer, np.ascontiguousarray(value), allow_pickle=False)
            members[f"{name}.npy"] = buffer.getvalue()
            return {"array": f"{name}.npy"}
        if type(value).__name__ in PARTS:
            fields = {field: described(item, f"{name}/{field}") for field, item in value._asdict().items()}
            return {"part": type(value).__name__, "fields": fields}
        return {"value": value}

    manifest = {"format": FORMAT, "format_version": FORMAT_VERSION, "model": described(model, "model")}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in {"manifest.json": json.dumps(manifest).encode(), **members}.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def load_model(source: str | Path) -> Model:
    """A model file, or the name of a built-in model."""
    path = (
        DATA / f"{source}.model" if str(source) in BUILT_IN and not Path(source).is_file() else Path(source)
    )
    if not path.is_file():
        raise UsageError(
            f"{source} is neither a model file nor one of the built-in models: {', '.join(BUILT_IN)}"
        )
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > LARGEST_MODEL:
                raise InputError(f"{path}: the model is larger than the limit of {LARGEST_MODEL // 10**9} GB")
            manifest = json.loads(archive.read("manifest.json"))
            if manifest["format"] != FORMAT:
                raise ValueError("it is of another format")
            if manifest["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path}: a newer mirquant wrote this model; upgrade mirquant")
            model: Model = _restored(manifest["model"], archive)
        _check(model)
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
        MemoryError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
    ) as error:
        raise InputError(f"{path}: this is not a mirquant model, or it is damaged ({error})") from error
    return model


def _restored(entry: dict[str, Any], archive: zipfile.ZipFile) -> Any:
    if "array" in entry:
        array = np.load(io.BytesIO(archive.read(entry["array"])), allow_pickle=False)
        if array.dtype.kind not in "bif" or not np.isfinite(array).all():
            raise ValueError(f"{entry['array']} holds more than numbers")
        return array
    if "part" not in entry:
        return entry["value"]
    part = PARTS[entry["part"]]
    fields = {field: _restored(item, archive) for field, item in entry["fields"].items()}
    for field, kind in get_type_hints(part).items():
        if kind is float and not (isinstance(fields[field], int | float) and np.isfinite(fields[field])):
            raise ValueError(f"{field} is not a number")
    return part(**fields)


def _check(model: Model) -> None:
    """That every array fits the others, so that nothing fails or loops later."""
    (scaling, scorer, calibration), familiar = model.predictor, model.familiarity
    classes, used, inputs = len(model.classes), len(scaling.used), len(scaling.inputs)
    shapes = [
        (scaling.means, (len(model.features),)), (scaling.basis, (used,)), (scaling.levels, (used,)),
        (scaling.centre, (inputs,)), (scaling.scale, (inputs,)), (calibration.offsets, (classes,)),
        (familiar.centroids, (classes, inputs)), (familiar.axes, (inputs, familiar.axes.shape[1])),
    ]  # fmt: skip
    names = [
        *model.classes,
        *model.features,
        *model.accessions.values(),
        *model.accepted,
        model.species or "",
    ]
    if not (
        all(array.shape == shape for array, shape in shapes)
        and all(isinstance(name, str) for name in names)
        and isinstance(model.card, dict)
        and classes >= 2
        and scaling.transform in TRANSFORMS
        and scaling.kind in KINDS
        and scaling.basis.dtype == bool
        and min(scaling.used.min(), scaling.inputs.min()) >= 0
        and scaling.scale.min() > 0
        and scorer.is_sound(inputs, classes if classes > 2 else 1)
    ):
        raise ValueError("its parts do not fit together")
    model.predictor.probabilities(np.ones((1, len(model.features))))
    if model.gate is not None:
        _check(model.gate)
