// lavapipe with anisotropic filtering turned off. Open3D always asks for it, and in software it can take minutes a view.
#include <dlfcn.h>
#include <string.h>
#include <vulkan/vulkan.h>

static PFN_vkGetDeviceProcAddr device_function;
static PFN_vkCreateSampler create_sampler;

static void *lavapipe(const char *name) { return dlsym(dlopen("libvulkan_lvp.so", RTLD_NOW), name); }

static VkResult create_isotropic(VkDevice device, const VkSamplerCreateInfo *info,
                                 const VkAllocationCallbacks *allocator, VkSampler *sampler) {
    VkSamplerCreateInfo plain = *info;
    plain.anisotropyEnable = VK_FALSE, plain.maxAnisotropy = 1;
    return create_sampler(device, &plain, allocator, sampler);
}

static PFN_vkVoidFunction find_device_function(VkDevice device, const char *name) {
    if (strcmp(name, "vkCreateSampler") != 0) return device_function(device, name);
    create_sampler = (PFN_vkCreateSampler)device_function(device, name);
    return (PFN_vkVoidFunction)create_isotropic;
}

PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char *name) {
    PFN_vkVoidFunction original = ((PFN_vkGetInstanceProcAddr)lavapipe(__func__))(instance, name);
    if (!original || strcmp(name, "vkGetDeviceProcAddr") != 0) return original;
    device_function = (PFN_vkGetDeviceProcAddr)original;
    return (PFN_vkVoidFunction)find_device_function;
}

VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version) {
    return ((VkResult(*)(uint32_t *))lavapipe(__func__))(version);
}
