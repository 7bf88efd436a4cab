"""A model's stored tensors. Each is read only if its values are needed, so large weights cost nothing."""

from pathlib import Path

import onnx

from opconform.cases.dtypes import Array
from opconform.cases.errors import InputError


class Weights:
    def __init__(self, model: Path) -> None:
        self._model = model
        # A download cache links the model and its data into one other folder.
        self._folders = (model.parent.resolve(), model.resolve().parent)

    def check(self, tensor: onnx.TensorProto) -> None:
        """Raises an `InputError` unless its data is there."""
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            self._place(tensor)

    def read(self, tensor: onnx.TensorProto) -> Array:
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            path, offset, length = self._place(tensor)
            with path.open("rb") as file:
                file.seek(offset)
                tensor = onnx.TensorProto(data_type=tensor.data_type, dims=tensor.dims, raw_data=file.read(length))
        array: Array = onnx.numpy_helper.to_array(tensor)
        return array

    def _place(self, tensor: onnx.TensorProto) -> tuple[Path, int, int]:
        fields = {each.key: each.value for each in tensor.external_data}
        location = str(fields.get("location", ""))
        where = f"{self._model}: the data of {tensor.name!r} is in {location!r}"
        try:
            path = (self._model.parent / location).resolve()
            if not any(map(path.is_relative_to, self._folders)):
                raise InputError(f"{where}, which lies outside the model's folder; move it there")
            if not path.is_file():
                raise InputError(f"{where}, which is missing; put that file beside the model")
            size, offset = path.stat().st_size, int(fields.get("offset", 0))
            length = int(fields.get("length", size - offset))
        except (ValueError, OSError, RuntimeError) as error:
            raise InputError(f"{where}, which cannot be read: {error}") from error
        if min(offset, length) < 0 or offset + length > size:
            raise InputError(f"{where}, which is cut short: it has {size:,} bytes")
        return path, offset, length
