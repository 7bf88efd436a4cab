"""Runs a model on ONNX Runtime's WebGPU provider."""

from collections.abc import Mapping

import onnxruntime_ep_webgpu

from opconform.targets.hooks.runner import versions_of
from opconform.targets.onnxruntime.runner import OnnxRuntimeRunner
from opconform.targets.onnxruntime_webgpu.calls import use_software_adapter
from opconform.targets.runner import UnavailableError

_CURES = {
    "software": "install Debian's package chromium, or libvulkan1 and a driver that VK_ICD_FILENAMES names",
    "gpu": "install Debian's package libvulkan1 and the GPU's Vulkan driver, or drop adapter=gpu",
}


class WebGpuRunner(OnnxRuntimeRunner):
    def __init__(self, options: Mapping[str, str]) -> None:
        try:
            if options["adapter"] == "software":
                use_software_adapter()
            super().__init__({"provider": onnxruntime_ep_webgpu.get_ep_name(), "plugin": ""})
        except (OSError, UnavailableError) as error:
            cause = str(error).partition(";")[0]
            raise UnavailableError(f"WebGPU has no adapter ({cause}); {_CURES[options['adapter']]}") from error

    def versions(self) -> dict[str, str]:
        return versions_of("onnxruntime-ep-webgpu") | super().versions()
