#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_ray_query : require
// The path tracer, on a device that has ray queries.
#include "records.glsl"
#include "surface.glsl"
#include "lighting.glsl"
#include "canvas.glsl"
#include "ray_query.glsl"
#include "path.glsl"
