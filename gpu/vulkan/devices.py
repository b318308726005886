"""Lists Vulkan devices through the loader itself: ncnn takes far longer to start, and prints as it does."""

import ctypes
import functools
import struct
import sys
from typing import NamedTuple

from ..packages import package_folder

_LOADERS = {"win32": ("vulkan-1.dll",), "darwin": ("libvulkan.1.dylib", "libMoltenVK.dylib")}
_STRUCTURE_TYPE_INSTANCE_CREATE_INFO = 1
_PORTABILITY_EXTENSION = b"VK_KHR_portability_enumeration"
_HARDWARE_TYPES = (1, 2, 3)  # integrated, discrete, virtual
_MAX_DEVICES = 32
# VkPhysicalDeviceProperties begins with two versions, two ids, the type and the name.
_PROPERTIES_HEAD = struct.Struct("=16xI256s")
_PROPERTIES_BYTES = 2048


class VulkanDevice(NamedTuple):
    name: str
    is_hardware: bool


class _InstanceCreateInfo(ctypes.Structure):
    _fields_ = (
        ("structure_type", ctypes.c_uint32),
        ("next", ctypes.c_void_p),
        ("flags", ctypes.c_uint32),
        ("application", ctypes.c_void_p),
        ("layer_count", ctypes.c_uint32),
        ("layers", ctypes.c_void_p),
        ("extension_count", ctypes.c_uint32),
        ("extensions", ctypes.POINTER(ctypes.c_char_p)),
    )


def _loader() -> ctypes.CDLL | None:
    # A Mac has no Vulkan of its own. ncnn's wheel brings MoltenVK, and is linked with that one.
    folder = package_folder("ncnn") if sys.platform == "darwin" else None
    bundled = map(str, folder.glob(".dylibs/libMoltenVK*.dylib")) if folder else ()
    for name in (*bundled, *_LOADERS.get(sys.platform, ("libvulkan.so.1",))):
        try:
            return ctypes.CDLL(name)
        except OSError:
            continue
    return None


def _create_instance(vulkan: ctypes.CDLL) -> ctypes.c_void_p | None:
    instance = ctypes.c_void_p()
    extensions = (ctypes.c_char_p * 1)(_PORTABILITY_EXTENSION)
    # Apple's GPUs are listed only on request, and older loaders refuse the request.
    for portable in (1, 0):
        info = _InstanceCreateInfo(_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, None, portable)
        info.extension_count, info.extensions = portable, extensions
        if vulkan.vkCreateInstance(ctypes.byref(info), None, ctypes.byref(instance)) == 0:
            return instance
    return None


@functools.cache
def list_devices() -> tuple[VulkanDevice, ...]:
    vulkan = _loader()
    instance = _create_instance(vulkan) if vulkan else None
    if vulkan is None or instance is None:
        return ()
    handles, count = (ctypes.c_void_p * _MAX_DEVICES)(), ctypes.c_uint32(_MAX_DEVICES)
    status = vulkan.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), handles)
    devices = []
    for handle in handles[: count.value if status >= 0 else 0]:
        properties = ctypes.create_string_buffer(_PROPERTIES_BYTES)
        vulkan.vkGetPhysicalDeviceProperties(ctypes.c_void_p(handle), properties)
        kind, name = _PROPERTIES_HEAD.unpack_from(properties)
        devices.append(VulkanDevice(name.partition(b"\0")[0].decode(errors="replace"), kind in _HARDWARE_TYPES))
    vulkan.vkDestroyInstance(instance, None)
    return tuple(devices)


def has_real_gpu() -> bool:
    return any(device.is_hardware for device in list_devices())
