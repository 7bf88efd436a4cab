"""Gives WebGPU a software adapter, which runs real shaders with no GPU."""

import ctypes
import os
import tempfile
from pathlib import Path

CHROMIUM = Path("/usr/lib/chromium")


def use_software_adapter() -> None:
    """SwiftShader and the Vulkan loader that come with Chromium, unless VK_ICD_FILENAMES names another driver."""
    os.environ["ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER"] = "1"
    os.environ.setdefault("XDG_RUNTIME_DIR", tempfile.gettempdir())
    if not os.environ.get("VK_ICD_FILENAMES"):
        os.environ["VK_ICD_FILENAMES"] = str(CHROMIUM / "vk_swiftshader_icd.json")
        ctypes.CDLL(str(CHROMIUM / "libvulkan.so.1"))
