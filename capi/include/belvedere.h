// Belvedere finds the best views of a 3D scene. docs/embedding.md is the guide to this header, which is generated.
//
// Calls      Each returns BV_OK or the kind of its failure, and bv_message() gives the cause. Nothing prints, exits
//            or downloads unasked. A null handle is an error, except that destroying one does nothing.
// Structs    One that starts with `size` needs that set to its sizeof. Zero every other field first: zero means the
//            default, and a null descriptor means all defaults. What it points to is copied, unless it says otherwise.
// Handles    Destroy each once, in any order, while no other call is using it; and every job before the process exits.
//            Ids count from 1, and 0 is none.
// Axes       Right-handed, with +Y up, in any unit. Triangles face the side from which they run anticlockwise.
// Matrices   16 doubles, column after column, that multiply column vectors. Elements 12 to 14 are the translation.
// Images     8 bits a channel, sRGB, straight alpha. Those that come out are RGBA in packed rows from the top.
//            Colours given as floats are linear.
// Threads    Any thread may make any call, and calls on one handle take turns. Callbacks run on the calling thread
//            during a call, except for a shared queue's lock and a pass's commands, which may make no calls.
//            No callback may throw or jump out.

#ifndef BELVEDERE_H
#define BELVEDERE_H

#include <stddef.h>
#include <stdint.h>

// Changes only when old programs would break. Structs grow at their ends without changing it.
#define BV_ABI_VERSION 1

#define BV_AFTER_BLENDED 3

#define BV_AFTER_OPAQUE 0

#define BV_ALPHA_BLEND 2

#define BV_ALPHA_MASK 1

#define BV_ALPHA_OPAQUE 0

// Rays on datacentre cards, and the rasteriser elsewhere.
#define BV_BACKEND_AUTO 0

#define BV_BACKEND_RASTER 1

#define BV_BACKEND_TRACE 2

#define BV_BACKGROUND_COLOR 2

#define BV_BACKGROUND_ENVIRONMENT 0

#define BV_BACKGROUND_TRANSPARENT 1

#define BV_BEFORE_BLENDED 2

#define BV_BEFORE_OPAQUE 1

// Load no Vulkan, for an engine that renders by itself and tells pixels.
#define BV_CONTEXT_NO_VULKAN 4

// Fail rather than render in software or score on the CPU.
#define BV_CONTEXT_REQUIRE_GPU 1

// Run our own Vulkan instance under the validation layers. Their messages are logged as the last handle is destroyed.
#define BV_CONTEXT_VALIDATE 2

#define BV_FORMAT_BGRA8 1

#define BV_FORMAT_RGB8 2

#define BV_FORMAT_RGBA8 0

// The first row in memory is the bottom one, as in OpenGL.
#define BV_IMAGE_BOTTOM_UP 1

#define BV_INSTANCE_HIDDEN 1

#define BV_INSTANCE_NO_SHADOW 2

// Find the cameras, and render no pictures.
#define BV_JOB_CAMERAS_ONLY 1

// Day for a world, and the studio for an object.
#define BV_LIGHT_AUTO 0

#define BV_LIGHT_DAY 1

#define BV_LIGHT_DIRECTIONAL 2

#define BV_LIGHT_GOLDEN 2

#define BV_LIGHT_NIGHT 4

#define BV_LIGHT_OVERCAST 3

#define BV_LIGHT_POINT 0

#define BV_LIGHT_SPOT 1

#define BV_LIGHT_STUDIO 5

#define BV_LINES 1

// A message of the validation layers.
#define BV_LOG_ERROR 2

// Which renderer and scorer run.
#define BV_LOG_INFO 0

// Something was worked round.
#define BV_LOG_WARNING 1

#define BV_MATERIAL_DOUBLE_SIDED 1

// The older model. The base colour is the diffuse colour, specular_color is the reflectance, even if it is zero, and
// metallic_roughness_texture has that in sRGB, with smoothness in alpha.
#define BV_MATERIAL_SPECULAR_GLOSSINESS 4

// The base colour is shown as it is, as baked light should be.
#define BV_MATERIAL_UNLIT 2

// Triangles face the side from which they run clockwise, in right-handed axes. Not for a left-handed engine,
// whose transforms mirror instead.
#define BV_MESH_CLOCKWISE 2

// Indices are uint16_t, not uint32_t.
#define BV_MESH_SHORT_INDICES 1

// The scene's shape decides.
#define BV_MODE_AUTO 0

// A thing, shown whole.
#define BV_MODE_OBJECT 2

// A place, searched from inside and outside.
#define BV_MODE_WORLD 1

#define BV_MOST_SLOTS 8

#define BV_POINTS 2

// HoloToolkit's rule.
#define BV_POLICY_BASELINE 1

// Predicts a frame's cost from its pixel count.
#define BV_POLICY_DEFAULT 0

// Frame times change nothing.
#define BV_POLICY_FIXED 2

// Part of the subject, unless it was there from the start and looks like a sky or a vast ground.
#define BV_ROLE_AUTO 0

// Drawn and solid, but not framed unless there is nothing else.
#define BV_ROLE_BACKDROP 2

// A backdrop that casts no shadow, and that the search counts as empty.
#define BV_ROLE_SKY 3

// What the pictures are about. If any visible instance has this role, only those are framed and searched.
#define BV_ROLE_SUBJECT 1

// The ACES tone curve, in place of Khronos PBR Neutral.
#define BV_SCENE_ACES 2

// Use `exposure`, and meter nothing.
#define BV_SCENE_FIXED_EXPOSURE 1

// Use `sun_azimuth` and `sun_elevation`, and do not choose a sun for each picture.
#define BV_SCENE_FIXED_SUN 4

// Cast no shadow on the ground under the scene.
#define BV_SCENE_NO_SHADOW 8

// Draw final pictures with the path tracer.
#define BV_SCENE_PHOTO 32

// Add no fill light, ground, haze or bloom.
#define BV_SCENE_PHYSICAL 16

// Download a hub model that is not in the cache.
#define BV_SCORER_DOWNLOAD 1

#define BV_SLOT_ANISOTROPY 16

#define BV_SLOT_BASE_COLOR 0

#define BV_SLOT_CLEARCOAT 7

#define BV_SLOT_CLEARCOAT_NORMAL 9

#define BV_SLOT_CLEARCOAT_ROUGHNESS 8

#define BV_SLOT_COUNT 17

#define BV_SLOT_EMISSIVE 4

#define BV_SLOT_IRIDESCENCE 14

#define BV_SLOT_IRIDESCENCE_THICKNESS 15

#define BV_SLOT_METALLIC_ROUGHNESS 1

#define BV_SLOT_NORMAL 2

#define BV_SLOT_OCCLUSION 3

#define BV_SLOT_SHEEN_COLOR 10

#define BV_SLOT_SHEEN_ROUGHNESS 11

#define BV_SLOT_SPECULAR 5

#define BV_SLOT_SPECULAR_COLOR 6

#define BV_SLOT_THICKNESS 13

#define BV_SLOT_TRANSMISSION 12

// The splats were trained with anti-aliasing.
#define BV_SPLATS_ANTIALIASED 1

// `done` and `total` count bytes.
#define BV_STAGE_DOWNLOADING 0

// They count pictures.
#define BV_STAGE_RENDERING 2

// They count scored views.
#define BV_STAGE_SEARCHING 1

// Use no levels of detail.
#define BV_TILES_FULL_DETAIL 1

// A buffer on the context's device, for an engine that shares it.
#define BV_TILES_TO_DEVICE 1

// Exported memory; see bv_tiles_export.
#define BV_TILES_TO_EXPORT 2

// Mapped memory.
#define BV_TILES_TO_HOST 0

#define BV_TRIANGLES 0

#define BV_WRAP_CLAMP 1

#define BV_WRAP_MIRROR 2

#define BV_WRAP_REPEAT 0

// Chooses the scale of an engine's frames. It needs no context, touches no device and reads no clock.
typedef struct BvAdaptive BvAdaptive;

// Collects textures, materials, meshes, lights and instances for bv_scene_create. A call that fails adds nothing.
typedef struct BvBuilder BvBuilder;

// The devices, threads and limits that all other handles share.
typedef struct BvContext BvContext;

// A search, and then its shots.
typedef struct BvJob BvJob;

// A scene on the device. Its instances can change at any time, and each job or batch sees them as they were when it
// started.
typedef struct BvScene BvScene;

// Judges views, for any number of jobs at once.
typedef struct BvScorer BvScorer;

// A ring of slots that batches of tiles are drawn into while earlier ones are read.
typedef struct BvTiles BvTiles;

// BV_OK or a BV_ERROR_ value.
typedef int32_t BvStatus;

// A quality to draw at.
typedef struct BvSetting {
  // The share of the full width and height to draw.
  double scale;
  // -5 at half scale or less, and 5 at full scale.
  int32_t level;
} BvSetting;

typedef struct BvAdaptiveDesc {
  size_t size;
  // A frame's time in seconds. By default 1/60.
  double budget;
  // A BV_POLICY_ value.
  uint32_t policy;
  // Unless far_distance is zero, the scale also falls smoothly from 1 there to `floor` at near_distance.
  double near_distance;
  double far_distance;
  // From 0.4 to 0.5. By default 0.45.
  double floor;
  // Called for each change, by the call that made it.
  void (*changed)(void *user, struct BvSetting before, struct BvSetting after);
  void *user;
} BvAdaptiveDesc;

// An image in the caller's memory.
typedef struct BvImage {
  size_t size;
  const void *pixels;
  // Each from 1 to 16,384.
  uint32_t width;
  uint32_t height;
  // Bytes from one row to the next. By default they are packed.
  size_t row_pitch;
  // A BV_FORMAT_ value.
  uint32_t format;
  // BV_IMAGE_ bits.
  uint32_t flags;
} BvImage;

// One use of a texture.
typedef struct BvTextureUse {
  uint32_t texture;
  // 0 or 1.
  uint32_t uv_set;
  // BV_WRAP_ values, along u and v.
  uint32_t wrap[2];
  // If not zero, magnified texels stay square.
  uint32_t nearest;
} BvTextureUse;

// glTF's material model. Each factor multiplies its texture.
typedef struct BvMaterialDesc {
  size_t size;
  // One minus the roughness, so that the default is matte.
  double smoothness;
  // With alpha. If all four are zero, opaque white.
  float base_color[4];
  float metallic;
  float emissive[3];
  // sRGB.
  struct BvTextureUse base_color_texture;
  // Linear: roughness in green and metalness in blue.
  struct BvTextureUse metallic_roughness_texture;
  // Linear, in tangent space, with green up.
  struct BvTextureUse normal_texture;
  // Linear, in red.
  struct BvTextureUse occlusion_texture;
  // sRGB.
  struct BvTextureUse emissive_texture;
  // A BV_ALPHA_ value.
  uint32_t alpha_mode;
  // By default 0.5.
  float alpha_cutoff;
  // BV_MATERIAL_ bits.
  uint32_t flags;
  // By default 1.
  float normal_scale;
  // By default 1.5.
  float ior;
  float clearcoat;
  float clearcoat_roughness;
  float sheen_color[3];
  float sheen_roughness;
  float transmission;
  // In the mesh's units. By default, a thin wall.
  float thickness;
  // One minus the strength of a non-metal's reflection.
  float specular_loss;
  // By default, white.
  float specular_color[3];
  // One minus the strength of occlusion_texture.
  float occlusion_loss;
  // By default 1.
  float clearcoat_normal_scale;
  // Over a distance in the scene, light within keeps exp(-absorption * distance).
  float absorption[3];
  float iridescence;
  // By default 1.3.
  float iridescence_ior;
  // The minimum and the maximum, in nanometres. By default 100 and 400.
  float iridescence_thickness[2];
  float anisotropy;
  // In radians.
  float anisotropy_rotation;
  // Linear, in alpha.
  struct BvTextureUse specular_texture;
  // sRGB.
  struct BvTextureUse specular_color_texture;
  // Linear, in red.
  struct BvTextureUse clearcoat_texture;
  // Linear, in green.
  struct BvTextureUse clearcoat_roughness_texture;
  // As normal_texture.
  struct BvTextureUse clearcoat_normal_texture;
  // sRGB.
  struct BvTextureUse sheen_color_texture;
  // Linear, in alpha.
  struct BvTextureUse sheen_roughness_texture;
  // Linear, in red.
  struct BvTextureUse transmission_texture;
  // Linear, in green.
  struct BvTextureUse thickness_texture;
  // Linear, in red.
  struct BvTextureUse iridescence_texture;
  // Linear, in green.
  struct BvTextureUse iridescence_thickness_texture;
  // Linear: its direction in red and green, and its strength in blue.
  struct BvTextureUse anisotropy_texture;
  // For each BV_SLOT_, the three columns of an affine transform of its coordinates. By default, none.
  float texture_transforms[BV_SLOT_COUNT][6];
  // Zero.
  uint32_t reserved;
} BvMaterialDesc;

// One attribute of every vertex, as floats.
typedef struct BvStream {
  // The first vertex's. Null if the mesh lacks the attribute.
  const void *data;
  // Bytes from one vertex to the next. By default they are packed.
  size_t stride;
} BvStream;

typedef struct BvMeshDesc {
  size_t size;
  size_t vertex_count;
  // Three floats.
  struct BvStream positions;
  // Three. Without them, faces are flat.
  struct BvStream normals;
  // Four, the last the bitangent's sign. Without them, MikkTSpace's are made where needed.
  struct BvStream tangents;
  // Two in each set, from the image's top left corner.
  struct BvStream uvs[2];
  // Four, which multiply the base colour.
  struct BvStream colors;
  // By default, the vertices in order.
  const void *indices;
  size_t index_count;
  // BV_TRIANGLES, BV_LINES or BV_POINTS.
  uint32_t topology;
  // By default, clay.
  uint32_t material;
  // BV_MESH_ bits.
  uint32_t flags;
} BvMeshDesc;

typedef struct BvSplatsDesc {
  size_t size;
  size_t count;
  // Three floats.
  struct BvStream positions;
  // Three standard deviations.
  struct BvStream scales;
  // A quaternion, with its real part last.
  struct BvStream rotations;
  // Four: sRGB, and the opacity.
  struct BvStream colors;
  // For each splat, the red, green and blue of each coefficient of its spherical harmonics, from degree 1. Packed.
  const float *harmonics;
  // 0, 3, 8 or 15.
  size_t coefficient_count;
  // BV_SPLATS_ bits.
  uint32_t flags;
} BvSplatsDesc;

typedef struct BvInstanceDesc {
  size_t size;
  // From the mesh's space to the scene's. It may mirror. If all are zero, the identity.
  double transform[16];
  uint32_t mesh;
  // A BV_ROLE_ value.
  uint32_t role;
  // BV_INSTANCE_ bits.
  uint32_t flags;
} BvInstanceDesc;

// As in KHR_lights_punctual.
typedef struct BvLightDesc {
  size_t size;
  double position[3];
  // In which it shines. By default, straight down.
  double direction[3];
  // By default, infinite.
  double range;
  // Times the intensity: candela, or lux for a directional light. By default, 1.
  float color[3];
  // The angles from a spot's direction at which it starts to fade and is gone, in radians. By default 0 and pi / 4.
  float cone[2];
  // A BV_LIGHT_ value.
  uint32_t kind;
} BvLightDesc;

// `level` is a BV_LOG_ value, and `code` is a stable name such as "few-shots". The texts last until it returns.
typedef void (*BvLogCallback)(void *user, uint32_t level, const char *code, const char *message);

// Any function, cast to this type.
typedef void (*BvFunction)(void);

// Takes or gives back the lock on a queue. It is called on any thread, and also between calls while a job runs.
typedef void (*BvLockCallback)(void *user);

// An engine's Vulkan objects, which must outlive every handle that is made from them.
typedef struct BvVulkan {
  size_t size;
  // vkGetInstanceProcAddr. By default, the system loader's.
  BvFunction get_instance_proc_addr;
  // A VkInstance for Vulkan 1.3 or later.
  void *instance;
  // A VkPhysicalDevice.
  void *physical_device;
  // A VkDevice with all that bv_vulkan_requirements asks for.
  void *device;
  // A VkQueue that does graphics and compute.
  void *queue;
  // Called round each submit. Without them, the queue is Belvedere's alone. Make no call while you hold the lock.
  BvLockCallback lock;
  BvLockCallback unlock;
  void *lock_user;
  uint32_t queue_family;
} BvVulkan;

typedef struct BvContextDesc {
  size_t size;
  BvLogCallback log;
  void *log_user;
  // The most threads that work for the context's calls, and as many for each job. By default, one a core.
  uint32_t threads;
  // BV_CONTEXT_ bits.
  uint32_t flags;
  // Bytes that its scenes, scorers and jobs may take together. By default there is no limit.
  uint64_t host_memory_limit;
  // Bytes that it may take of each Vulkan heap. Batches shrink to fit. By default there is no limit.
  uint64_t device_memory_limit;
  // A CUDA ordinal, a UUID, or part of a Vulkan device's name. By default, the fastest.
  const char *device;
  // The engine's own device, in place of one of ours.
  const struct BvVulkan *vulkan;
} BvContextDesc;

typedef struct BvBounds {
  double min[3];
  double max[3];
} BvBounds;

typedef struct BvRay {
  double origin[3];
  // Of unit length.
  double direction[3];
  // Always finite.
  double reach;
} BvRay;

typedef struct BvHit {
  double distance;
  // Out of the face's front, whichever side the ray met.
  double normal[3];
} BvHit;

// If the ray meets a surface that a camera would see, fills `hit` for the nearest and returns 1. Otherwise returns 0.
typedef int32_t (*BvCastCallback)(void *user, const struct BvRay *ray, struct BvHit *hit);

// Returns 1 if the ray passes through the back of a one-sided face, as it does from inside a solid. Otherwise 0.
typedef int32_t (*BvLeavesSolidCallback)(void *user, const struct BvRay *ray);

// A dedicated allocation, with its buffer at offset 0.
typedef struct BvSlot {
  uint64_t allocation_size;
  // From vkGetMemoryFdKHR, as an opaque descriptor.
  int32_t fd;
  uint32_t memory_type;
} BvSlot;

// A ring of exported tile buffers. Batches count from 1, and batch n is in slot (n - 1) % slot_count.
//
// A buffer starts with its tiles: one square of packed RGBA after another. The producer releases it to
// VK_QUEUE_FAMILY_EXTERNAL and signals `rendered` with n; the consumer signals `consumed` with n. Where the driver
// cannot export timeline semaphores, the hosts keep order instead. The descriptors are always the engine's to close.
typedef struct BvExchange {
  size_t size;
  struct BvSlot slots[BV_MOST_SLOTS];
  uint64_t buffer_size;
  // Where a BvStatistics for each tile starts, in buffers that Belvedere draws.
  uint64_t statistics_offset;
  uint32_t slot_count;
  // The buffers' VkBufferUsageFlags, which include VK_BUFFER_USAGE_TRANSFER_SRC_BIT.
  uint32_t usage;
  // If zero, the next two are not used.
  uint32_t has_semaphores;
  // Timeline semaphores that start at zero, as opaque descriptors.
  int32_t rendered_fd;
  int32_t consumed_fd;
} BvExchange;

// What an engine says about its world. Only the bounds are needed, but rays give much better shots.
typedef struct BvStageDesc {
  size_t size;
  // The box round what is worth looking at, without any sky.
  struct BvBounds bounds;
  // Places where a visitor's eye can be, as three doubles each.
  const double *spawn_points;
  uint32_t spawn_point_count;
  // A BV_MODE_ value. Without rays, BV_MODE_AUTO is a world.
  uint32_t mode;
  // Called about two million times for a world, and only from bv_job_step, so give each step a few milliseconds.
  BvCastCallback cast;
  // Optional, beside `cast`.
  BvLeavesSolidCallback leaves_solid;
  void *ray_user;
  // Seconds of silence after which other views are asked for. The third silence in a row ends the search. By default 10.
  double patience;
  // The buffers that bv_job_tell_exported refers to, with tiles of bv_scorer_tile_size and no statistics.
  const struct BvExchange *exchange;
} BvStageDesc;

// `stage` is a BV_STAGE_ value. Returning anything but zero cancels the job.
typedef int32_t (*BvProgressCallback)(void *user, uint32_t stage, uint64_t done, uint64_t total);

typedef struct BvJobDesc {
  size_t size;
  // Different shots, up to 99. By default 6.
  uint32_t count;
  // Views that the scorer sees. By default 210 for a world and 32 for an object; on CUDA, 4,200 and 256.
  uint32_t budget;
  // The pictures' size, up to 8192 a side. If both are zero, 1280 by 720, or 1024 by 1024 for what is known to be an object.
  uint32_t width;
  uint32_t height;
  uint64_t seed;
  // What a good picture shows, in UTF-8.
  const char *const *prompts;
  // What it does not show.
  const char *const *avoid;
  uint32_t prompt_count;
  uint32_t avoid_count;
  // The path of a file from `belvedere train`, which judges in place of prompts.
  const char *head;
  // In a world, cameras stand in this box. Of an object, the part in it is shown. By default, everywhere.
  struct BvBounds region;
  BvProgressCallback progress;
  void *progress_user;
  // The most tiles in one submit, for a queue that also draws frames. By default, what suits the scorer.
  uint32_t most_tiles;
  // BV_JOB_ bits.
  uint32_t flags;
} BvJobDesc;

// A perspective camera.
typedef struct BvCamera {
  double position[3];
  // A point in the middle of the picture.
  double target[3];
  // By default +Y.
  double up[3];
  // Vertical, in degrees. By default 60.
  double fov;
} BvCamera;

// A view to draw.
typedef struct BvRequest {
  uint64_t id;
  struct BvCamera camera;
  // The job's width over its height.
  double aspect;
} BvRequest;

// A chosen view.
typedef struct BvShot {
  size_t size;
  struct BvCamera camera;
  // They last as long as the job. Null if it renders no pictures.
  const uint8_t *pixels;
  uint32_t width;
  uint32_t height;
  // From 0 to 1.
  float score;
  // In stops.
  float exposure;
} BvShot;

// How a scene is lit and shown.
typedef struct BvSceneDesc {
  size_t size;
  // The path of an equirectangular .hdr or .exr file, which replaces the sky or the studio.
  const char *environment;
  // A BV_MODE_ value.
  uint32_t mode;
  // A BV_BACKEND_ value.
  uint32_t backend;
  // A BV_BACKGROUND_ value.
  uint32_t background;
  float background_color[3];
  // In stops.
  float exposure;
  // BV_SCENE_ bits.
  uint32_t flags;
  // A BV_LIGHT_ value.
  uint32_t light;
  // In degrees: round from +Z towards +X, and up from the horizon.
  float sun_azimuth;
  float sun_elevation;
  // In degrees, anticlockwise as seen from above.
  float environment_rotation;
  // An f-number for depth of field, or zero for none.
  float aperture;
  // Paths for each pixel with BV_SCENE_PHOTO, or zero for as many as it needs.
  uint32_t samples;
} BvSceneDesc;

typedef struct BvSceneInfo {
  size_t size;
  // The box round the subject.
  struct BvBounds bounds;
  // BV_MODE_WORLD or BV_MODE_OBJECT.
  uint32_t mode;
  uint32_t mesh_count;
  uint32_t instance_count;
} BvSceneInfo;

// One file of a model's folder.
typedef struct BvFile {
  // config.json, model.safetensors, preprocessor_config.json or tokenizer.json. A SigLIP needs the last too, except
  // for the default one with no prompts.
  const char *name;
  // Not copied: it must outlive the scorer and its jobs.
  const void *data;
  size_t length;
} BvFile;

typedef struct BvScorerDesc {
  size_t size;
  // A folder, PanoTree's .pth.tar, a Hugging Face hub id, or "geometry", which needs no weights. By default, SigLIP.
  const char *model;
  // The model's files in memory. `model` is then only its name.
  const struct BvFile *files;
  uint32_t file_count;
  // BV_SCORER_ bits.
  uint32_t flags;
  // Hears of a download, which it cannot cancel.
  BvProgressCallback progress;
  void *progress_user;
} BvScorerDesc;

typedef struct BvTilesDesc {
  size_t size;
  // Pixels a side, up to 4096. By default 224.
  uint32_t tile_size;
  // The most tiles in a batch, up to 4096 and as far as the device goes. By default 32.
  uint32_t capacity;
  // The most batches in flight, up to BV_MOST_SLOTS. By default 2.
  uint32_t slots;
  // A BV_TILES_TO_ value.
  uint32_t destination;
  // BV_TILES_ bits.
  uint32_t flags;
} BvTilesDesc;

// The state in which a command is recorded: dynamic rendering is active, with one sample and a layer for each tile.
//
// Colour attachment 0 holds linear radiance, which is then exposed and tone mapped, with coverage in alpha. Attachment 1
// holds linear colour that is shown as it is; leave its alpha alone. Both are premultiplied. Depth is reversed: test it
// with VK_COMPARE_OP_GREATER_OR_EQUAL. Bind all that you use, the viewport and scissor too.
typedef struct BvPass {
  // A VkCommandBuffer.
  void *command_buffer;
  // A matrix for each tile, from the scene's space to Vulkan's clip space.
  const double *clip_from_scene;
  uint32_t tile_count;
  uint32_t tile_size;
  // VkFormat values.
  uint32_t color_format;
  uint32_t depth_format;
} BvPass;

// Called during bv_tiles_submit, on one of the context's threads.
typedef void (*BvRecordCallback)(void *user, const struct BvPass *pass);

typedef struct BvCommand {
  BvRecordCallback record;
  void *user;
  // A BV_BEFORE_ or BV_AFTER_ value. Commands with the same one keep their order.
  uint32_t when;
} BvCommand;

typedef struct BvBatchDesc {
  size_t size;
  const struct BvCamera *cameras;
  // They need a scene with BV_BACKEND_RASTER.
  const struct BvCommand *commands;
  uint32_t camera_count;
  uint32_t command_count;
  // The width over the height of the picture that each tile holds, squeezed to a square. By default 1.
  double aspect;
} BvBatchDesc;

// Shares are of the tile.
typedef struct BvStatistics {
  // The share that shows geometry.
  float coverage;
  float back_faces;
  // The share that is very near the camera.
  float near;
  // The share in which colour changes visibly.
  float detail;
  // In stops.
  float exposure;
  // The mean of the luma, from 0 to 1, and its standard deviation.
  float brightness;
  float contrast;
  // The geometric mean of the distance ahead, in radii of the subject.
  float depth;
} BvStatistics;

// A batch. What it names lasts until it is released.
typedef struct BvBatch {
  size_t size;
  // From 1.
  uint64_t number;
  // One tile after another. Null until it is drawn, and unless the destination is the host.
  const uint8_t *pixels;
  // One for each tile. Null when `pixels` is.
  const struct BvStatistics *statistics;
  // The VkBuffer with both, for storage and transfer reads in the queue's family.
  uint64_t buffer;
  uint64_t statistics_offset;
  // A timeline VkSemaphore that reaches `number` when the batch is drawn.
  uint64_t semaphore;
  uint32_t tile_count;
  uint32_t is_drawn;
} BvBatch;

typedef struct BvRequirements {
  size_t size;
  // Device extensions to enable. The names are static.
  const char *extensions[8];
  uint32_t extension_count;
  // A family that would do, for an engine that has not chosen one.
  uint32_t queue_family;
} BvRequirements;

#define BV_ERROR_CANCELLED 5

// A file or a scene cannot be used, here or anywhere.
#define BV_ERROR_INPUT 1

// A bug in Belvedere. The handles that the call was given can still be destroyed.
#define BV_ERROR_INTERNAL 6

// This machine cannot do the job, though another might.
#define BV_ERROR_MACHINE 3

// A limit on memory was reached.
#define BV_ERROR_MEMORY 4

// The call is wrong.
#define BV_ERROR_USAGE 2

#define BV_OK 0

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's BV_ABI_VERSION.
uint32_t bv_abi_version(void);

// Its release, such as "0.1.0".
const char *bv_version(void);

// Starts at full scale.
BvStatus bv_adaptive_create(const struct BvAdaptiveDesc *desc, struct BvAdaptive **adaptive);

void bv_adaptive_destroy(struct BvAdaptive *adaptive);

// Takes the time between the GPU's timestamps for a frame that was drawn at `scale`, or zero if there is none. Give
// each frame once, in order, whenever its timestamps are ready: never wait for them. `setting`, which may be null,
// gets what to draw the next frame at.
BvStatus bv_adaptive_observe(struct BvAdaptive *adaptive, double seconds, double scale, struct BvSetting *setting);

// Takes, once a frame, the distance to the surface ahead or to a target that is in view, or infinity if there is none.
BvStatus bv_adaptive_approach(struct BvAdaptive *adaptive, double distance, struct BvSetting *setting);

BvStatus bv_builder_create(struct BvContext *context, struct BvBuilder **builder);

// Its use in a material says whether it is sRGB. It is resampled to a square of up to 4096 pixels, with mipmaps.
BvStatus bv_builder_add_texture(struct BvBuilder *builder, const struct BvImage *image, uint32_t *id);

BvStatus bv_builder_add_material(struct BvBuilder *builder, const struct BvMaterialDesc *desc, uint32_t *id);

// Add every mesh that an instance may ever show, since a scene takes no more.
BvStatus bv_builder_add_mesh(struct BvBuilder *builder, const struct BvMeshDesc *desc, uint32_t *id);

// Gaussian splats. The id is that of a mesh, which instances place like any other.
BvStatus bv_builder_add_splats(struct BvBuilder *builder, const struct BvSplatsDesc *desc, uint32_t *id);

// The id holds in the scene too.
BvStatus bv_builder_add_instance(struct BvBuilder *builder, const struct BvInstanceDesc *desc, uint32_t *id);

// Lights are optional: a world always has a sky, and an object a studio.
BvStatus bv_builder_add_light(struct BvBuilder *builder, const struct BvLightDesc *desc);

void bv_builder_destroy(struct BvBuilder *builder);

// Opens the devices.
BvStatus bv_context_create(const struct BvContextDesc *desc, struct BvContext **context);

// What was made from the context keeps its devices open.
void bv_context_destroy(struct BvContext *context);

// Starts a search of a world that the engine draws. Each frame, step it, ask it and tell it. Its shots have no pixels.
BvStatus bv_job_direct(const struct BvStageDesc *stage,
                       struct BvScorer *scorer,
                       const struct BvJobDesc *desc,
                       struct BvJob **job);

// Takes up to `capacity` views to draw. There may be none until after more steps.
BvStatus bv_job_ask(struct BvJob *job, struct BvRequest *requests, uint32_t capacity, uint32_t *count);

// Answers a request: at any time, in any order, or never. `image` holds the whole picture at any size, and is
// stretched to the scorer's tile. Null says that the view cannot be drawn. An id that is unknown or answered is ignored.
BvStatus bv_job_tell(struct BvJob *job,
                     uint64_t id,
                     const struct BvImage *image);

// Answers with the exchange's next batch, whose tiles are those of `ids` in order, and gives its number. The work that
// draws it must have been submitted or, where there are no semaphores, have finished.
BvStatus bv_job_tell_exported(struct BvJob *job, const uint64_t *ids, uint32_t count, uint64_t *batch);

// How many exported batches have been read. Submit batch n only once that has reached n minus the number of slots,
// even with semaphores, since a job that ends signals no more.
BvStatus bv_job_batches_read(struct BvJob *job, uint64_t *count);

// Starts to search a scene and to render its best views. It returns at once.
BvStatus bv_job_shoot(struct BvScene *scene, struct BvScorer *scorer, const struct BvJobDesc *desc, struct BvJob **job);

// Advances a job, and makes its callbacks, for up to `seconds`, which may be zero. Between steps the job's threads do
// one more batch of tiles or one more picture, and then wait.
//
// Sets `done` once the job has ended. From then on it returns the job's own status.
BvStatus bv_job_step(struct BvJob *job, double seconds, int32_t *done);

// Ends the search early. The job goes on to deliver the best so far. One that the engine draws fails if it has been
// told no usable picture.
BvStatus bv_job_finish(struct BvJob *job);

// Has the job end with BV_ERROR_CANCELLED. It may be called during a step, from a callback or another thread.
BvStatus bv_job_cancel(struct BvJob *job);

// How many shots it has: none until it has ended well, and then at least one.
uint32_t bv_job_shot_count(const struct BvJob *job);

// The shot at `index`, from 0 for the best.
BvStatus bv_job_shot(const struct BvJob *job, uint32_t index, struct BvShot *shot);

// Cancels a job that has not ended, and waits for the batch or the picture that is under way.
void bv_job_destroy(struct BvJob *job);

// Builds clusters, levels of detail and a BVH, and uploads them, which takes about a second for a million triangles.
// There must be a visible instance. Unless `desc` is wrong, the builder is left empty.
BvStatus bv_scene_create(struct BvBuilder *builder, const struct BvSceneDesc *desc, struct BvScene **scene);

// The same from any file that the `belvedere` command opens. Its instances have the ids from 1 to their count.
BvStatus bv_scene_load(struct BvContext *context,
                       const char *file,
                       const struct BvSceneDesc *desc,
                       struct BvScene **scene);

BvStatus bv_scene_info(struct BvScene *scene, struct BvSceneInfo *info);

// The new instance may get the id of one that was removed.
BvStatus bv_scene_add_instance(struct BvScene *scene, const struct BvInstanceDesc *desc, uint32_t *id);

BvStatus bv_scene_get_instance(struct BvScene *scene, uint32_t id, struct BvInstanceDesc *desc);

// Moves, hides or shows an instance, or changes its mesh or its role.
BvStatus bv_scene_set_instance(struct BvScene *scene, uint32_t id, const struct BvInstanceDesc *desc);

BvStatus bv_scene_remove_instance(struct BvScene *scene, uint32_t id);

void bv_scene_destroy(struct BvScene *scene);

// Loads a model, which takes about a second, onto CUDA if the context's device has it and otherwise onto the CPU.
BvStatus bv_scorer_create(struct BvContext *context, const struct BvScorerDesc *desc, struct BvScorer **scorer);

// The side of the square that it sees each picture as, in pixels; or 0 for null.
uint32_t bv_scorer_tile_size(const struct BvScorer *scorer);

void bv_scorer_destroy(struct BvScorer *scorer);

// Why this thread's last failed call failed, as one line of UTF-8. It is never null, and lasts until the thread's next
// failure.
const char *bv_message(void);

BvStatus bv_tiles_create(struct BvScene *scene, const struct BvTilesDesc *desc, struct BvTiles **tiles);

// Starts drawing a tile for each camera into a free slot, and gives the batch's number. After instances have changed,
// it first waits for the batches in flight and for new shadows.
BvStatus bv_tiles_submit(struct BvTiles *tiles, const struct BvBatchDesc *desc, uint64_t *number);

// Describes the oldest batch that has not been released. Unless `wait` is zero, it first waits until that is drawn.
BvStatus bv_tiles_oldest(struct BvTiles *tiles, int32_t wait, struct BvBatch *batch);

// Frees the oldest batch's slot. All work that reads it has finished or, where there are exported semaphores, will
// signal `consumed`.
BvStatus bv_tiles_release(struct BvTiles *tiles);

// Gives new descriptors for a ring with BV_TILES_TO_EXPORT. Import them on the same GPU and driver.
BvStatus bv_tiles_export(struct BvTiles *tiles, struct BvExchange *exchange);

// Waits for the batches in flight. The engine's own work on them must have finished.
void bv_tiles_destroy(struct BvTiles *tiles);

// Says what to enable before the device is created. It needs only `vulkan`'s instance and physical device.
//
// It turns on members of the engine's VkPhysicalDeviceFeatures, VkPhysicalDeviceVulkan12Features and
// VkPhysicalDeviceVulkan13Features, and changes nothing else in them.
BvStatus bv_vulkan_requirements(const struct BvVulkan *vulkan,
                                void *features,
                                void *features12,
                                void *features13,
                                struct BvRequirements *requirements);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* BELVEDERE_H */
