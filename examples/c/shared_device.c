// Has Belvedere draw tiles on an engine's own Vulkan device and queue, with a command of the engine's inside the pass.
// It writes tiles.ppm.
//
//     cc shared_device.c $(pkg-config --cflags --libs belvedere vulkan) -pthread -o shared_device && ./shared_device
#include <pthread.h>
#include <vulkan/vulkan.h>

#include "example.h"

#define VK_CHECK(call)                             \
    do {                                           \
        if ((call) < VK_SUCCESS) {                 \
            fprintf(stderr, "%s failed\n", #call); \
            exit(1);                               \
        }                                          \
    } while (0)

// The engine takes the same lock round its own use of the queue.
static void lock(void *mutex) { pthread_mutex_lock(mutex); }
static void unlock(void *mutex) { pthread_mutex_unlock(mutex); }

// Marks where the middle of the square lies in each tile. An engine would bind a pipeline and draw.
static void draw_marker(void *user, const BvPass *pass) {
    (void)user;
    VkClearAttachment layers[2] = {
        {VK_IMAGE_ASPECT_COLOR_BIT, 0, {.color = {.float32 = {0, 0, 0, 1}}}},  // covered, with no lit colour
        {VK_IMAGE_ASPECT_COLOR_BIT, 1, {.color = {.float32 = {1, 0, 1, 0}}}},  // magenta, shown as it is
    };
    for (uint32_t tile = 0; tile < pass->tile_count; tile++) {
        const double *clip = pass->clip_from_scene + 16 * tile + 12;  // times (0, 0, 0, 1)
        int32_t x = (int32_t)((clip[0] / clip[3] + 1) / 2 * pass->tile_size);
        int32_t y = (int32_t)((clip[1] / clip[3] + 1) / 2 * pass->tile_size);
        VkClearRect rect = {{{x - 3, y - 3}, {6, 6}}, tile, 1};
        vkCmdClearAttachments(pass->command_buffer, 2, layers, 1, &rect);
    }
}

int main(void) {
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo instance_info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
    instance_info.pApplicationInfo = &application;
    VkInstance instance;
    VK_CHECK(vkCreateInstance(&instance_info, NULL, &instance));
    VkPhysicalDevice physical;
    VK_CHECK(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &physical));

    // Before the device is created, Belvedere adds its needs to the engine's.
    VkPhysicalDeviceVulkan13Features features13 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
    VkPhysicalDeviceVulkan12Features features12 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
    features12.pNext = &features13;
    VkPhysicalDeviceFeatures features = {0};
    BvVulkan vulkan = {.size = sizeof vulkan, .instance = instance, .physical_device = physical};
    vulkan.get_instance_proc_addr = (BvFunction)vkGetInstanceProcAddr;
    BvRequirements needs = {.size = sizeof needs};
    CHECK(bv_vulkan_requirements(&vulkan, &features, &features12, &features13, &needs));

    VkDeviceQueueCreateInfo queue_info = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
        .queueFamilyIndex = needs.queue_family,
        .queueCount = 1,
        .pQueuePriorities = &(float){1},
    };
    VkDeviceCreateInfo device_info = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        .pNext = &features12,
        .queueCreateInfoCount = 1,
        .pQueueCreateInfos = &queue_info,
        .enabledExtensionCount = needs.extension_count,
        .ppEnabledExtensionNames = needs.extensions,
        .pEnabledFeatures = &features,
    };
    VkDevice device;
    VK_CHECK(vkCreateDevice(physical, &device_info, NULL, &device));
    VkQueue queue;
    vkGetDeviceQueue(device, needs.queue_family, 0, &queue);

    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    vulkan.device = device, vulkan.queue = queue, vulkan.queue_family = needs.queue_family;
    vulkan.lock = lock, vulkan.unlock = unlock, vulkan.lock_user = &mutex;
    BvContext *context;
    CHECK(bv_context_create(&(BvContextDesc){.size = sizeof(BvContextDesc), .vulkan = &vulkan}, &context));

    BvBuilder *builder = build_town(context);
    BvScene *scene;
    CHECK(bv_scene_create(builder, &(BvSceneDesc){.size = sizeof(BvSceneDesc), .backend = BV_BACKEND_RASTER}, &scene));
    // With BV_TILES_TO_DEVICE the tiles stay in batch.buffer, for the engine's own shaders.
    BvTiles *tiles;
    CHECK(bv_tiles_create(scene, NULL, &tiles));

    BvCamera cameras[2] = {{.position = {30, 25, 30}}, {.position = {3, 9, 9}, .target = {2, 2, 0}}};
    BvCommand marker = {.record = draw_marker, .when = BV_AFTER_BLENDED};
    BvBatchDesc batch_desc = {
        .size = sizeof batch_desc, .cameras = cameras, .camera_count = 2, .commands = &marker, .command_count = 1};
    CHECK(bv_tiles_submit(tiles, &batch_desc, NULL));
    BvBatch batch = {.size = sizeof batch};
    CHECK(bv_tiles_oldest(tiles, 1, &batch));
    write_ppm("tiles.ppm", batch.pixels, 224, 224 * batch.tile_count);
    CHECK(bv_tiles_release(tiles));

    bv_tiles_destroy(tiles);
    bv_scene_destroy(scene);
    bv_builder_destroy(builder);
    bv_context_destroy(context);
    vkDestroyDevice(device, NULL);
    vkDestroyInstance(instance, NULL);
    return 0;
}
