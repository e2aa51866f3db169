"""Validated values that hold arrays, and their file form: an NPZ with a JSON header, no pickle."""

import io
import json
import zipfile
from pathlib import Path
from typing import Annotated, Any, BinaryIO, ClassVar, Self

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    SerializationInfo,
    ValidationError,
    ValidationInfo,
)

from shiftpair_golden.arrays import Array, Floats, Integers
from shiftpair_golden.errors import InputError, require

FORMAT_VERSION = 1
_MAX_GIB = 2


def _stash(array: Array, info: SerializationInfo) -> str:
    arrays: Any = info.context
    key = f"array{len(arrays)}"
    arrays[key] = array
    return key


def fetch_array(value: Any, info: ValidationInfo) -> Array:
    if info.context is None or isinstance(value, np.ndarray):
        return np.asarray(value)
    if not isinstance(value, str) or value not in info.context:
        raise ValueError("the file has no such array")
    return np.asarray(info.context[value])


def _frozen_integers(value: Any, info: ValidationInfo) -> Integers:
    array = fetch_array(value, info)
    if not np.can_cast(array.dtype, np.int64):
        raise ValueError(f"expected integers, got {array.dtype}")
    array = array.astype(np.int64)
    array.flags.writeable = False
    return array


def _finite_floats(value: Any, info: ValidationInfo) -> Floats:
    array = fetch_array(value, info)
    if not np.isfinite(array).all():
        raise ValueError("expected finite numbers")
    return array if array.dtype.kind == "f" else array.astype(np.float64)


_STASH = PlainSerializer(_stash)
StoredArray = Annotated[Array, PlainValidator(fetch_array), _STASH]
StoredIntegers = Annotated[Integers, PlainValidator(_frozen_integers), _STASH]
StoredFloats = Annotated[Floats, PlainValidator(_finite_floats), _STASH]


def optional(default: Any) -> Any:
    """A field that is stored only where it differs from `default`."""
    return Field(
        default=default,
        exclude_if=lambda value: value is None or (default is not None and value == default),
    )


def stored_as(key: str) -> Any:
    """A field whose key in a file is not its name."""
    return Field(validation_alias=key, serialization_alias=key)


class Frozen(BaseModel):
    """An immutable record that is checked when it is made."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", validate_by_name=True, serialize_by_alias=True
    )


class Archive(Frozen):
    """A `Frozen` that is a file of its own. Equal values give equal bytes."""

    format_name: ClassVar[str]
    former_names: ClassVar[tuple[str, ...]] = ()

    def to_bytes(self) -> bytes:
        arrays: dict[str, Any] = {}
        value = self.model_dump(mode="json", context=arrays)
        header = {"format": self.format_name, "version": FORMAT_VERSION, "value": value}
        file = io.BytesIO()
        np.savez_compressed(file, header=np.bytes_(json.dumps(header)), **arrays)
        return file.getvalue()

    @classmethod
    def load(cls, path: Path | str) -> Self:
        try:
            with Path(path).open("rb") as file:
                header, arrays = _unpacked(file)
            if header.format not in (cls.format_name, *cls.former_names):
                raise ValueError(f"it holds {header.format}")
            if header.version != FORMAT_VERSION:
                raise ValueError(
                    f"it has format version {header.version}, and this release reads version "
                    f"{FORMAT_VERSION}; upgrade shiftpair"
                )
            return cls.model_validate(header.value, context=arrays)
        except ValidationError as error:
            reason = first_fault(error)
        except (ValueError, TypeError) as error:
            reason = str(error)
        raise InputError(f"{path} cannot be read as {cls.format_name}: {reason}")


class _Header(BaseModel):
    format: str
    version: int
    value: Any = None


def _unpacked(file: BinaryIO) -> tuple[_Header, dict[str, Array]]:
    arrays = {}
    try:
        with zipfile.ZipFile(file) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
            require(size <= _MAX_GIB << 30, f"its arrays take more than {_MAX_GIB} GiB")
            for name in archive.namelist():
                with archive.open(name) as member:
                    arrays[name.removesuffix(".npy")] = array = np.lib.format.read_array(member)
                    # A checksum is compared only once the end is read.
                    require(array.itemsize and not member.read(1), f"{name} has the wrong length")
        require("header" in arrays, "it has no header")
        header = json.loads(arrays.pop("header").item())
    except Exception as error:
        # Damage comes out of zipfile, NumPy and json as a dozen types of error.
        raise ValueError(str(error) or "it is cut short") from None
    return _Header.model_validate(header), arrays


def first_fault(error: ValidationError) -> str:
    """One line on where a record is wrong, and why."""
    fault = error.errors()[0]
    place = ".".join(map(str, fault["loc"]))
    message = fault["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message
